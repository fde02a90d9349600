"""Everything that the SDK raises, apart from a plain `ValueError` for bad input.

FleetError
  UnreachableError   no answer, or "try again later"
  RefusedError       the server said no, and would say so again
  NotReadyError      there is no model or policy on the device yet
  DirectoryError     the device's directory cannot be used or written
    QueueFullError   its queue has reached its bound
"""


class FleetError(Exception):
    """The base of the tree."""


class UnreachableError(FleetError, ConnectionError):
    """The server gave no usable answer, or asked to be left alone for `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RefusedError(FleetError, ValueError):
    """The server understood the request and refused it with this HTTP `status` and problem `type`."""

    def __init__(self, message: str, status: int = 400, type: str | None = None) -> None:
        super().__init__(message)
        self.status, self.type = status, type


class NotReadyError(FleetError, ValueError):
    """The device has not received the model or the policy that this call needs."""


class DirectoryError(FleetError, OSError):
    """The directory is in use, belongs to another member or release, or cannot be written."""


class QueueFullError(DirectoryError):
    """The row was not recorded, because the queue is at its bound. Every earlier row is kept."""
