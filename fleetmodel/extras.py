"""One line that names the missing extra, in place of a stack trace."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    """A part of fleetgp was used without the extra that it needs."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports that only work with `extra` installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra ({error.name} is missing): pip install ".[{extra}]"'
        ) from None
