"""HTTP for the device and the admin client: one place for tokens, TLS, errors and retries."""

import functools
import random
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from os import PathLike
from typing import Any
from urllib.parse import quote

import httpx

from fleetclient.errors import RefusedError, UnreachableError

TURNED_AWAY = frozenset({408, 429, 503})
"""Statuses which say that the request was not carried out, and may be later."""


class Backoff:
    """Waits that double up to `longest` seconds, with jitter so that a fleet does not come back in step."""

    def __init__(self, first: float = 0.1, longest: float = 30.0) -> None:
        self._first = self._next = first
        self._longest = longest

    def after(self, error: Exception | None) -> float:
        """Seconds to wait after an attempt that ended in `error`: never less than the server asked for."""
        wait, self._next = self._next, min(2 * self._next, self._longest)
        asked = error.retry_after if isinstance(error, UnreachableError) else 0.0
        return asked + wait * random.SystemRandom().uniform(0.5, 1.0)

    def reset(self) -> None:
        self._next = self._first


class Transport:
    """A connection to one server.

    `ca` is a PEM file with a private certificate authority, trusted in place of the public ones. `transport` replaces
    httpx's own. A request waits `timeout` seconds for each answer, and is retried for `patience` seconds.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        ca: str | PathLike[str] | None = None,
        transport: httpx.BaseTransport | None = None,
        timeout: float = 30.0,
        patience: float = 10.0,
    ) -> None:
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.token = token
        self._timeout, self._patience = timeout, patience
        self._client = httpx.Client(
            base_url=self.url,
            timeout=timeout,
            transport=transport,
            verify=trust(str(ca or "")) if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),  # no proxy can reach our loopback
        )

    @property
    def token(self) -> str | None:
        return self._token

    @token.setter
    def token(self, token: str | None) -> None:
        self._token = clean_token(token) if token is not None else None

    def request(
        self, method: str, path: str, *, repeatable: bool | None = None, deadline: float | None = None, **options: Any
    ) -> httpx.Response:
        """The answer, if it is a success or "not modified". `options` are httpx's: `json`, `params`, `headers`, ...

        A request that may have been carried out is sent again only if it is `repeatable`, as all but a POST are.
        A `deadline` on the monotonic clock bounds both the retries and the wait for an answer.
        """
        repeatable = method != "POST" if repeatable is None else repeatable
        give_up = deadline or time.monotonic() + self._patience
        backoff = Backoff(longest=2.0)
        while True:
            if deadline:
                options["timeout"] = min(self._timeout, max(deadline - time.monotonic(), 0.001))
            try:
                with self.stream(method, path, **options) as response:
                    response.read()
                response.stream = httpx.ByteStream(b"")  # httpx's own is a cycle, which keeps old bundles in memory
                return response
            except UnreachableError as error:
                wait = backoff.after(error)
                if time.monotonic() + wait > give_up or not (repeatable or _never_ran(error)):
                    raise
                time.sleep(wait)

    @contextmanager
    def stream(
        self, method: str, path: str, *, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Iterator[httpx.Response]:
        """One attempt, with the body left to be read piece by piece."""
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            with self._client.stream(method, path, headers={**bearer, **(headers or {})}, **options) as response:
                if response.status_code != 304 and not response.is_success:
                    response.read()
                    response.raise_for_status()
                yield response
        except httpx.RequestError as error:
            raise UnreachableError(f"cannot reach {self.url}: {str(error) or type(error).__name__}") from error
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            cause = _problem(error.response, "detail") or error.response.reason_phrase
            if status in TURNED_AWAY or status >= 500:
                raise UnreachableError(
                    f"{self.url} answered {status}: {cause}", _retry_after(error.response)
                ) from error
            raise RefusedError(f"{cause} (HTTP {status})", status, _problem(error.response, "type")) from None

    def close(self) -> None:
        self._client.close()


def route(*parts: str | int) -> str:
    """The path `/v1/part/part/...`, in which every name stays one segment."""
    return "/".join(["/v1", *(quote(str(part), safe="").replace(".", "%2E") for part in parts)])


def clean_token(token: str) -> str:
    """The token without the newline that a file leaves on it. The error never shows the token."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError("a token is one line of ASCII text")
    return token


@functools.cache
def trust(ca: str) -> ssl.SSLContext:
    """Trust the authority in the PEM file `ca`, or else the public ones."""
    try:
        return ssl.create_default_context(cafile=ca) if ca else httpx.create_ssl_context()
    except OSError as error:
        raise ValueError(f"cannot read the certificate authority {ca}: {error}") from None


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    raise ValueError(f"the server's address must look like http://host:8000 or https://host, not {url!r}")


def _never_ran(error: UnreachableError) -> bool:
    if isinstance(error.__cause__, httpx.HTTPStatusError):
        return error.__cause__.response.status_code in TURNED_AWAY
    return isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)


def _problem(response: httpx.Response, field: str) -> str | None:
    """A field of an RFC 9457 problem document. A proxy's error page has none."""
    with suppress(KeyError, TypeError, ValueError):
        return str(response.json()[field])
    return None


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date. An hour at most, since a device's clock may say 1970."""
    asked, seconds = response.headers.get("Retry-After", ""), 0.0
    with suppress(TypeError, ValueError):
        seconds = (
            float(asked) if asked.isdigit() else (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
        )
    return min(max(seconds, 0.0), 3600.0)
