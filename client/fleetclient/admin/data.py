"""The admin client's calls that move rows."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from fleetclient.admin import messages
from fleetclient.admin.messages import MAX_IMPORT_PARTS, Import, ImportPart
from fleetclient.admin.session import Session
from fleetclient.transport import route
from fleetclient.wire import MAX_ROWS, Receipt, Rejection
from fleetmodel import Rows, Transitions

IMPORT_BYTES = 2**22
Piece = list[tuple[ImportPart, Rows]]


class DataCalls(Session):
    def send(self, fleet: str, member: str, rows: Transitions, *, stream: str | None = None, first: int = 0) -> Receipt:
        """Post one batch as the member would. With a `stream`, sending it again stores nothing twice."""
        body = {field.name: getattr(rows, field.name) for field in fields(rows)}
        columns = [name for name in ("reward", "done", "time") if hasattr(body[name], "__array__")]
        body |= {name: np.asarray(body[name]) for name in columns}  # their labels are those of rows
        body |= {"stream": stream, "first": first} if stream else {}
        path = route("fleets", fleet, "members", member, "transitions")
        return self._call(Receipt, "POST", path, body, repeatable=bool(stream))

    def import_rows(
        self, fleet: str, rows: Mapping[str, Rows], progress: Callable[[float], None] | None = None
    ) -> dict[str, Receipt]:
        """Store any number of rows, and make members of new names. Safe to repeat, and to overlap what is stored."""
        totals = {name: Receipt(accepted=0, duplicates=0, rejected=[]) for name in rows}
        sent, size = 0, sum(map(len, rows.values()))
        for piece in _pieces(rows):
            reply = self._call(
                messages.Imported, "POST", route("fleets", fleet, "import"), _message(piece), repeatable=True
            )
            for (part, _), receipt in zip(piece, reply.receipts, strict=True):
                total = totals[part.member]
                total.accepted += receipt.accepted
                total.duplicates += receipt.duplicates
                total.rejected += [
                    Rejection(row=part.first + each.row, reason=each.reason) for each in receipt.rejected
                ]
                sent += part.rows
            if progress:
                progress(sent / max(size, 1))
        return totals

    def rows(self, fleet: str, member: str, *, start: int | None = None, limit: int = 1000) -> messages.StoredRows:
        """The member's rows from position `start`, or else its latest."""
        path = route("fleets", fleet, "members", member, "transitions")
        return self._call(messages.StoredRows, "GET", path, start=start, limit=limit)

    def export(
        self,
        fleet: str,
        path: str | os.PathLike[str],
        *,
        member: str | None = None,
        format: messages.ExportFormat = "csv",
    ) -> int:
        """Write the fleet's rows, or one member's, to a file. Returns its size."""
        return self._download(
            route("fleets", fleet, "export"), Path(path), {"format": format} | ({"member": member} if member else {})
        )

    def backup(self, path: str | os.PathLike[str]) -> int:
        """Write everything that the service stores to a file. Returns its size."""
        return self._download(route("backup"), Path(path), {})

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Fill a service that has no fleets from a backup."""
        with Path(path).open("rb") as file, self.transport.stream("POST", route("restore"), content=file, timeout=None):
            pass

    def _download(self, url: str, path: Path, query: dict[str, Any]) -> int:
        """The file is private, and takes its name only once it is whole."""
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            partial.touch(mode=0o600)
            with partial.open("wb") as file, self.transport.stream("GET", url, params=query, timeout=None) as response:
                file.writelines(response.iter_bytes())
                file.flush()
                os.fsync(file.fileno())
            return partial.replace(path).stat().st_size
        except OSError as error:
            if error.filename is None:
                raise
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            with suppress(FileNotFoundError, NotADirectoryError):
                partial.unlink()


def _pieces(rows: Mapping[str, Rows]) -> Iterator[Piece]:
    """Rows without times are recognised again by a stream that is named after their content."""
    piece: Piece = []
    size = 0
    for name, own in rows.items():
        stream = hashlib.sha256(own.values.tobytes()).hexdigest() if np.isnan(own.time).any() else None
        at_once = max(1, min(MAX_ROWS, IMPORT_BYTES // (8 * own.values.shape[1])))
        for first in range(0, max(len(own), 1), at_once):
            part = own[first : first + at_once]
            if piece and (size + part.values.nbytes > IMPORT_BYTES or len(piece) == MAX_IMPORT_PARTS):
                yield piece
                piece, size = [], 0
            piece.append((ImportPart(member=name, rows=len(part), stream=stream, first=first), part))
            size += part.values.nbytes
    if piece:
        yield piece


def _message(piece: Piece) -> Import:
    spec = piece[0][1].spec
    state, action, context = ([signal.name for signal in part] for part in (spec.state, spec.action, spec.context))
    return Import(
        signals=(state, action, context),
        step=spec.step,
        history=spec.model.history,
        parts=[part for part, _ in piece],
        data=b"".join(Rows.of(spec, rows).values.astype("<f8", copy=False).tobytes() for _, rows in piece),
    )
