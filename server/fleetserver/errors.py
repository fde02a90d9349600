"""What the service refuses, and the HTTP status that says so."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fleetclient.wire import MAX_ROWS, NO_MODEL


class ServiceError(Exception):
    status = 500
    retry_after: int | None = None

    def __init__(self, detail: str, type: str = "about:blank") -> None:
        super().__init__(detail)
        self.type = type


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class NoModelError(ConflictError):
    def __init__(self, fleet: str) -> None:
        super().__init__(f"fleet {fleet!r} has no model yet: post transitions, and wait for the first fit", NO_MODEL)


class TooLargeError(ServiceError):
    status = 413


class InvalidError(ServiceError):
    status = 422


class TooFastError(ServiceError):
    status = 429
    retry_after = 1


class UnavailableError(ServiceError, ConnectionError):
    status = 503
    retry_after = 1


@contextmanager
def callers_fault() -> Iterator[None]:
    """Wrap a call that raises a `ValueError` for bad input."""
    try:
        yield
    except ValueError as error:
        raise InvalidError(str(error)) from None


def count_rows(given: Any, limit: int = MAX_ROWS) -> int:
    """At least as many rows as `given` holds, without reading them. More than `limit` are refused."""
    columns = given.values() if isinstance(given, dict) else [given]
    rows = max((len(column) for column in columns if isinstance(column, list)), default=1)
    if rows > limit:
        raise InvalidError(f"{rows:,} rows are too many for one request: the limit is {limit:,}")
    return rows
