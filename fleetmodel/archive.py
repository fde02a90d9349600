"""Versioned files without pickle: a tree of dataclasses as an `.npz` with one JSON header and plain arrays.

All arrays of one type are stored end to end, since an entry costs more time than a small array does.
"""

import dataclasses
import io
import json
import zipfile
from collections import Counter, defaultdict
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, TypeAdapter

T = TypeVar("T")


class ArchiveError(ValueError):
    """The bytes are damaged, or are not the kind or version of file that was asked for."""


@dataclasses.dataclass(frozen=True)
class Format(Generic[T]):
    """How to store a `content`, whose fields are arrays, JSON values, pydantic models or further dataclasses."""

    kind: str
    version: int
    content: type[T]

    def dump(self, value: T) -> bytes:
        parts: dict[str, list[Any]] = defaultdict(list)
        ends = Counter[str]()

        def encode(node: Any) -> Any:
            if isinstance(node, np.ndarray):
                name = node.dtype.name
                parts[name].append(node.ravel())
                ends[name] += node.size
                return {"$array": name, "start": ends[name] - node.size, "end": ends[name], "shape": node.shape}
            if isinstance(node, np.generic):
                return node.item()
            if isinstance(node, BaseModel):
                return node.model_dump(mode="json", exclude_none=True)
            return {field.name: getattr(node, field.name) for field in dataclasses.fields(node)}

        header = json.dumps({"kind": self.kind, "version": self.version, "content": value}, default=encode)
        buffer, arrays = io.BytesIO(), {name: np.concatenate(own) for name, own in parts.items()}
        np.savez(buffer, allow_pickle=False, header=np.frombuffer(header.encode(), np.uint8), **arrays)
        return buffer.getvalue()

    def load(self, data: bytes) -> T:
        try:
            header = _read(data)
            if header["kind"] != self.kind:
                raise ValueError(f"it is a {header['kind']}")
            if header["version"] != self.version:
                raise ValueError(f"it has format version {header['version']}, and this release reads {self.version}")
            return self._adapter.validate_python(header["content"])
        except (zipfile.BadZipFile, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError) as error:
            raise ArchiveError(f"not a readable fleetgp {self.kind}: {error}") from error

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.content)


def _read(data: bytes) -> Any:
    with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
        assert arrays.zip is not None
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in arrays.zip.infolist()):
            raise ValueError("its entries are compressed")  # so a file never takes more memory than its own size
        entry = cache(arrays.__getitem__)

        def decode(node: dict[str, Any]) -> Any:
            if not isinstance(node.get("$array"), str):
                return node
            return entry(node["$array"])[node["start"] : node["end"]].reshape(node["shape"])

        return json.loads(entry("header").tobytes(), object_hook=decode)
