"""Stored rows on their way out: a page of one member's as JSON, or a whole fleet's as a file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy import Connection

from fleetclient.admin.messages import ExportFormat, StoredRows
from fleetclient.wire import Acted
from fleetmodel import FleetSpec, Rows
from fleetserver.storage import rows
from fleetserver.storage.database import Database
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.rows import History

if TYPE_CHECKING:
    import polars as pl

PIECE_ROWS = 20_000
FORMULA = r"^(\s*[=+\-@])"
"""How a cell begins that a spreadsheet would evaluate."""

Part = tuple[str, History, list[Acted | None]]


def page(db: Connection, fleet: Fleet, member_id: int, start: int, end: int) -> StoredRows:
    history, acted = rows.window(db, fleet.spec, member_id, start, end)
    names = "time", "state", "action", "context", "next_state", "reward", "done", "past"
    columns = {name: getattr(history.rows, name).tolist() for name in names}  # JSON spells NaN as null
    return StoredRows(position=history.positions.tolist(), late=history.late.tolist(), acted=acted, **columns)


def file(
    database: Database, fleet: Fleet, members: Sequence[tuple[int, str, int]], format: ExportFormat
) -> Iterator[bytes]:
    """The rows of `members`, given as id, name and count. No transaction stays open while the reader is slow."""
    import polars as pl  # it would add a fifth to the service's start-up and memory

    for index, spans in enumerate(_pieces(members)):
        with database.read() as db:
            parts = [
                (name, *rows.window(db, fleet.spec, member_id, start, end)) for member_id, name, start, end in spans
            ]
        frame = _frame(fleet.spec, parts)
        if format == "csv":
            yield (
                frame.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))
                .write_csv(include_header=not index)
                .encode()
            )
        else:
            yield frame.write_ndjson().encode()


def _pieces(members: Sequence[tuple[int, str, int]]) -> Iterator[list[tuple[int, str, int, int]]]:
    spans, size = [], 0
    for member_id, name, count in members:
        for start in range(0, count, PIECE_ROWS):
            spans.append((member_id, name, start, end := min(start + PIECE_ROWS, count)))
            if (size := size + end - start) >= PIECE_ROWS:
                yield spans
                spans, size = [], 0
    yield spans


def _frame(spec: FleetSpec, parts: list[Part]) -> "pl.DataFrame":
    import polars as pl

    found = Rows.join(spec, [history.rows for _, history, _ in parts])
    acted = [each for *_, own in parts for each in own]
    owner = np.repeat(np.arange(len(parts)), [len(own) for *_, own in parts])
    columns: dict[str, Any] = {
        "member": pl.Series([name for name, *_ in parts], dtype=pl.String).gather(owner),
        "position": np.concatenate([owner[:0], *(history.positions for _, history, _ in parts)]),
        "time": found.time,
    }
    for part, signals in [
        ("state", spec.state),
        ("action", spec.action),
        ("context", spec.context),
        ("next_state", spec.state),
    ]:
        columns |= {
            f"{part}.{signal.name}": values for signal, values in zip(signals, getattr(found, part).T, strict=True)
        }
    columns |= {"reward": found.reward, "done": found.done}
    for name in ("source", "reason"):
        columns[name] = pl.Series([each and getattr(each, name) for each in acted], dtype=pl.String)
    proposals = np.full(found.action.shape, np.nan)
    for index, each in enumerate(acted):
        if each and each.proposal and len(each.proposal) == len(spec.action):
            proposals[index] = each.proposal
    columns |= {f"proposal.{signal.name}": values for signal, values in zip(spec.action, proposals.T, strict=True)}
    return pl.DataFrame(columns, nan_to_null=True)
