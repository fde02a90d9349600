"""The thread that sends and fetches, so that the control loop never waits for the network."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from fleetclient.errors import DirectoryError, FleetError, UnreachableError
from fleetclient.exchange import Exchange
from fleetclient.transport import Backoff

log = logging.getLogger("fleetclient")
T = TypeVar("T")


class Background:
    """Sending and fetching fail and recover apart, so a long or stuck upload never holds back a change of mode."""

    def __init__(self, exchange: Exchange, send_every: float, poll_every: float) -> None:
        self._exchange, self._send_every, self._poll_every = exchange, send_every, poll_every
        self._errors: dict[str, Exception | None] = {"send": None, "fetch": None}
        self._turn = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="fleetclient", daemon=True)
        self._thread.start()

    @property
    def error(self) -> Exception | None:
        return self._errors["send"] or self._errors["fetch"]

    def sync(self, timeout: float) -> None:
        """Send and then fetch in the caller's thread, with retries."""
        if self._closing.is_set():
            raise DirectoryError("the device is closed")
        if not timeout >= 0:
            raise ValueError(f"timeout is {timeout}, and must be 0 or more seconds")
        deadline = time.monotonic() + timeout
        if not self._turn.acquire(timeout=min(timeout, threading.TIMEOUT_MAX)):
            raise UnreachableError(f"no answer from {self._exchange.transport.url} within {timeout:g} s")
        try:
            self._exchange.send_all(deadline)
            self._exchange.fetch(deadline)
            self._errors.update(send=None, fetch=None)
        finally:
            self._turn.release()

    def close(self, timeout: float) -> None:
        """Ask for a last send, and wait for it no longer than `timeout`."""
        self._closing.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        retries = Backoff(first=min(1.0, self._send_every))
        polls = Backoff(first=min(1.0, self._poll_every), longest=self._poll_every)  # eager at first, for a newcomer
        send_at = poll_at = 0.0
        while not self._closing.wait(min(send_at, poll_at) - time.monotonic()):
            if time.monotonic() >= send_at:
                backlog, error = self._attempt(self._exchange.send)
                send_at = time.monotonic() + (retries.after(error) if error else 0 if backlog else self._send_every)
                if not error:
                    retries.reset()
            if time.monotonic() >= poll_at and not self._closing.is_set():
                _, error = self._attempt(self._exchange.fetch)
                poll_at = time.monotonic() + polls.after(error)
        with self._turn, suppress(FleetError):
            self._exchange.send_all()
        self._exchange.transport.close()

    def _attempt(self, task: Callable[[], T]) -> tuple[T | None, Exception | None]:
        """The result of `task`, or its failure, which is logged once rather than at every retry."""
        with self._turn:
            try:
                result = task()
            except Exception as error:
                if str(error) not in map(str, self._errors.values()) and not self._closing.is_set():
                    unexpected = not isinstance(error, FleetError)
                    log.warning("%s: %s; will try again", self._exchange.member, error, exc_info=unexpected)
                self._errors[task.__name__] = error
                return None, error
            self._errors[task.__name__] = None
            return result, None
