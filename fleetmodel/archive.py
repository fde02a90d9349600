"""Versioned files without pickle: a tree of dataclasses as an `.npz` with one JSON header and plain arrays."""

import dataclasses
import io
import json
import zipfile
from functools import cached_property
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
        arrays: dict[str, Any] = {}

        def encode(node: Any) -> Any:
            if isinstance(node, np.ndarray):
                name = str(len(arrays))
                arrays[name] = node
                return {"$array": name}
            if isinstance(node, np.generic):
                return node.item()
            if isinstance(node, BaseModel):
                return node.model_dump(mode="json", exclude_none=True)
            return {field.name: getattr(node, field.name) for field in dataclasses.fields(node)}

        header = json.dumps({"kind": self.kind, "version": self.version, "content": value}, default=encode)
        buffer = io.BytesIO()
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
        except (zipfile.BadZipFile, EOFError, KeyError, MemoryError, RuntimeError, TypeError, ValueError) as error:
            raise ArchiveError(f"not a readable fleetgp {self.kind}: {error}") from error

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.content)


def _read(data: bytes) -> Any:
    with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
        assert arrays.zip is not None
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in arrays.zip.infolist()):
            raise ValueError("its entries are compressed")  # so a file never takes more memory than its own size
        return json.loads(
            arrays["header"].tobytes(),
            object_hook=lambda node: arrays[node["$array"]] if isinstance(node.get("$array"), str) else node,
        )
