"""What a device keeps across reboots.

device.json   the format's version, whose directory it is, and the token that it drew for itself
queue.db      rows that the server has not acknowledged, and rows that it rejected
spec.json     the fleet's spec, a cache
bundle.bin    an ETag on one line and then the bundle, a cache
"""

import json
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel

from fleetclient.errors import DirectoryError
from fleetclient.queue import DiskQueue
from fleetmodel import FleetSpec
from fleetmodel.bundle import Bundle

log = logging.getLogger("fleetclient")
T = TypeVar("T")

FORMAT = 1


class Identity(BaseModel):
    format: int = FORMAT
    fleet: str
    member: str
    token: str | None = None
    enrolled: bool = False


class Directory:
    """One member's files, held by one process. A cache that is damaged is ignored until the server replaces it."""

    def __init__(self, path: Path, fleet: str, member: str, max_pending: int) -> None:
        self.path = path.absolute()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DirectoryError(f"cannot make the directory {path}: {error.strerror}") from None
        known = self._read_identity()
        self.identity = known or Identity(fleet=fleet, member=member)
        if (self.identity.fleet, self.identity.member) != (fleet, member):
            raise DirectoryError(
                f"{path} belongs to member {self.identity.member!r} of fleet {self.identity.fleet!r}:"
                f" give {member!r} a directory of its own"
            )
        self.queue = DiskQueue(self.path / "queue.db", max_pending)
        self.closed = False
        self._writing = threading.Lock()
        try:
            if not known:
                self.keep_identity()
        except DirectoryError:
            self.close()
            raise
        self.spec = self._saved_spec = self._read_cache("spec.json", _read_spec)
        self.etag: str | None
        self.bundle: Bundle | None
        self.etag, self.bundle = self._read_cache("bundle.bin", _read_bundle) or (None, None)

    def keep_identity(self, **changes: str | bool) -> None:
        identity = self.identity.model_copy(update=changes)
        self._write("device.json", identity.model_dump_json().encode())
        self.identity = identity

    def keep_spec(self, spec: FleetSpec) -> None:
        self.spec = spec
        if spec != self._saved_spec:
            self._write("spec.json", spec.model_dump_json().encode())
            self._saved_spec = spec

    def keep_bundle(self, etag: str, data: bytes) -> Bundle:
        """A damaged bundle leaves the last one in service. A sound one serves even if the disk has no room for it."""
        self.bundle, self.etag = Bundle.from_bytes(data), None
        self._write("bundle.bin", f"{etag}\n".encode(), data)
        self.etag = etag
        return self.bundle

    def drop_bundle(self) -> None:
        """It goes out of service even if its file cannot be removed."""
        self.bundle, self.etag = None, None
        with self._changing("bundle.bin") as file:
            if file.exists():
                file.unlink()
                _sync_folder(self.path)

    def close(self) -> None:
        """Give the directory up. An answer that arrives later can no longer write to it."""
        with self._writing:
            self.closed = True
            self.queue.close()

    def _read_identity(self) -> Identity | None:
        file = self.path / "device.json"
        try:
            fields = json.loads(file.read_bytes())
            if fields["format"] != FORMAT:
                raise ValueError(f"it has format version {fields['format']}, and this release reads {FORMAT}")
            return Identity.model_validate(fields)
        except FileNotFoundError:
            return None
        except (OSError, KeyError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]  # the further lines could show the token
            raise DirectoryError(f"cannot use {file}: {cause}") from None

    def _read_cache(self, name: str, parse: Callable[[BinaryIO], T]) -> T | None:
        try:
            with (self.path / name).open("rb") as file:
                return parse(file)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning("%s is damaged, and will be fetched again: %s", self.path / name, error)
            return None

    def _write(self, name: str, *parts: bytes) -> None:
        with self._changing(name) as file:
            write_whole(file, *parts)

    @contextmanager
    def _changing(self, name: str) -> Iterator[Path]:
        with self._writing:
            if self.closed:
                raise DirectoryError("the device is closed")
            try:
                yield self.path / name
            except OSError as error:
                raise DirectoryError(f"cannot write {self.path / name}: {error.strerror}") from None


def write_whole(path: Path, *parts: bytes) -> None:
    """A file that only its owner can read. After a power cut at any moment it is whole: the old one or the new."""
    draft = path.with_name(f"{path.name}.new")
    try:
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(path: Path) -> None:
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _read_spec(file: BinaryIO) -> FleetSpec:
    return FleetSpec.model_validate_json(file.read())


def _read_bundle(file: BinaryIO) -> tuple[str, Bundle]:
    etag = file.readline().decode("ascii").removesuffix("\n")
    if not etag.isprintable():
        raise ValueError("its ETag is not text")
    return etag, Bundle.from_bytes(file.read())
