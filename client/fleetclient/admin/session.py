"""What all of the admin client's calls share: the connection, and how messages cross it."""

from collections.abc import Iterator
from os import PathLike
from typing import Any, Self, TypeVar

import httpx
import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from fleetclient.admin.messages import MAX_PAGE, Page
from fleetclient.errors import UnreachableError
from fleetclient.transport import Transport
from fleetmodel.reading import by_name

Reply = TypeVar("Reply", bound=BaseModel)


class Session:
    def __init__(
        self,
        url: str,
        token: str,
        *,
        ca: str | PathLike[str] | None = None,
        transport: httpx.BaseTransport | None = None,
        timeout: float = 120.0,
        patience: float = 10.0,
    ) -> None:
        self.transport = Transport(url, token, ca=ca, transport=transport, timeout=timeout, patience=patience)

    def close(self) -> None:
        self.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(
        self, method: str, path: str, body: Any = None, *, repeatable: bool | None = None, **query: Any
    ) -> httpx.Response:
        """`body` may hold arrays and dates. Whatever in `query` is None is left out."""
        return self.transport.request(
            method,
            path,
            repeatable=repeatable,
            params={name: value for name, value in query.items() if value is not None},
            headers={"Content-Type": "application/json"},
            content=None if body is None else to_json(_named(body), fallback=_plain),
        )

    def _call(self, reply: type[Reply], method: str, path: str, body: Any = None, **options: Any) -> Reply:
        try:
            return reply.model_validate_json(self._send(method, path, body, **options).content)
        except ValidationError:
            raise UnreachableError(f"the answer of {self.transport.url} is not that of a fleetgp service") from None

    def _all(
        self, page: type[Page[Reply]], path: str, offset: int = 0, limit: int | None = None, **query: Any
    ) -> Iterator[Reply]:
        """The items from `offset` on, fetched page by page as they are needed."""
        end = 2**31 if limit is None else offset + limit
        while offset < end:
            found = self._call(page, "GET", path, offset=offset, limit=min(MAX_PAGE, end - offset), **query)
            yield from found.items
            offset, end = offset + MAX_PAGE, min(end, found.total)


def _named(value: Any) -> Any:
    """With each named tuple as a mapping, which JSON would turn into a bare list."""
    if isinstance(value, tuple):
        value = by_name(value)
    if isinstance(value, dict):
        return {name: _named(part) for name, part in value.items()}
    if isinstance(value, list | tuple) and not {float, int}.issuperset(map(type, value)):
        return [*map(_named, value)]
    return value


def _plain(value: Any) -> Any:
    if (named := by_name(value)) is not value:
        return named
    array = np.asarray(value)
    if array.dtype.kind == "O" and not array.ndim:
        raise ValueError(f"{value!r:.40} is neither numbers nor text")
    return (array - np.datetime64(0, "s")) / np.timedelta64(1, "s") if array.dtype.kind == "M" else array.tolist()
