"""Stored rows on their way out: a page of one member's as JSON, or a whole fleet's as a file."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy import Connection

from fleetclient.admin.messages import ExportFormat, StoredRows
from fleetclient.wire import Acted
from fleetmodel.arrays import Integers
from fleetserver.storage import rows
from fleetserver.storage.database import Database
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.rows import History

if TYPE_CHECKING:
    import polars as pl

PIECE_ROWS, PIECE_MEMBERS = 20_000, 1000


def page(db: Connection, fleet: Fleet, member_id: int, start: int, end: int) -> StoredRows:
    history, acted = rows.window(db, fleet.spec, member_id, start, end)
    names = "time", "state", "action", "context", "next_state", "reward", "done", "past"
    columns = {name: getattr(history.rows, name).tolist() for name in names}  # JSON spells NaN as null
    return StoredRows(position=history.positions.tolist(), late=history.late.tolist(), acted=acted, **columns)


def file(
    database: Database, fleet: Fleet, members: Sequence[tuple[int, str, int]], format: ExportFormat
) -> Iterator[bytes]:
    """The rows of `members`, given as id, name and count. No transaction stays open while the reader is slow."""
    for index, (names, start) in enumerate(_pieces(members)):
        with database.read() as db:
            found = rows.block(db, fleet.spec, list(names), start, start + PIECE_ROWS)
        buffer = io.BytesIO()
        if format == "csv":
            _frame(names, *found, _defused).write_csv(buffer, include_header=not index)
        else:
            _frame(names, *found, str).write_ndjson(buffer)
        yield buffer.getvalue()


def _pieces(members: Sequence[tuple[int, str, int]]) -> Iterator[tuple[dict[int, str], int]]:
    """Several small members from their start, or a large one from a later position."""
    names: dict[int, str] = {}
    size = 0
    for member_id, name, count in members:
        names[member_id], size = name, size + count
        if size >= PIECE_ROWS or len(names) == PIECE_MEMBERS:
            yield names, 0
            yield from (({member_id: name}, start) for start in range(PIECE_ROWS, count, PIECE_ROWS))
            names, size = {}, 0
    if names or not members:  # an empty fleet still has a header
        yield names, 0


def _defused(text: str) -> str:
    """A spreadsheet would evaluate a cell that begins like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _frame(
    names: dict[int, str], history: History, owners: Integers, acted: dict[int, Acted], spell: Callable[[str], str]
) -> "pl.DataFrame":
    import polars as pl  # it would add a fifth to the service's start-up and memory

    found, spec = history.rows, history.rows.spec
    member = pl.Series([*map(spell, names.values())], dtype=pl.String).gather(np.searchsorted(list(names), owners))
    columns: dict[str, Any] = {"member": member, "position": history.positions, "time": found.time}
    parts = {"state": spec.state, "action": spec.action, "context": spec.context, "next_state": spec.state}
    for part, signals in parts.items():
        columns |= {
            f"{part}.{signal.name}": values for signal, values in zip(signals, getattr(found, part).T, strict=True)
        }
    columns |= {"reward": found.reward, "done": found.done}
    for name in ("source", "reason"):
        told = pl.Series([(text := getattr(each, name)) and spell(text) for each in acted.values()], dtype=pl.String)
        columns[name] = (
            told.clear(len(found)).scatter(np.fromiter(acted, np.int64), told) if acted else told.clear(len(found))
        )
    proposals = np.full(found.action.shape, np.nan)
    for index, each in acted.items():
        if each.proposal and len(each.proposal) == len(spec.action):
            proposals[index] = each.proposal
    columns |= {f"proposal.{signal.name}": values for signal, values in zip(spec.action, proposals.T, strict=True)}
    # With `nan_to_null` of its own, the frame would start a pool of threads.
    return pl.DataFrame([pl.Series(name, values, nan_to_null=True) for name, values in columns.items()])
