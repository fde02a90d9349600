"""What the service refuses, and the HTTP status that says so."""

from collections.abc import Iterator
from contextlib import contextmanager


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
