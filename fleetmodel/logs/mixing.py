"""Noticing that a table which is taken for one member holds several."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fleetmodel.arrays import Array
from fleetmodel.logs.header import NUMBER
from fleetmodel.logs.layout import Layout
from fleetmodel.logs.tables import Table

CALENDAR = 6 * 3600  # in rows this far apart, weekdays and shifts take turns as well


def refuse_mixed(table: Table, layout: Layout, first_rows: pl.DataFrame, states: Sequence[str]) -> None:
    """Raise if an unused column has a few names that take turns, unlike a status, which changes seldom."""
    used = {layout.episode, *layout.time, *layout.values.values()}
    unused = [index for index, name in enumerate(table.header.names) if name and index not in used]
    intervals = first_rows["seconds"].diff().abs().drop_nulls().to_numpy()
    if not unused or not len(intervals) or np.quantile(intervals, 0.25) >= CALENDAR:
        return
    rows = table.first_rows()[: len(first_rows)]
    values = first_rows.select(f"={name}" for name in states).to_numpy()
    for index in unused:
        cells = [str(row[index] or "").strip() if index < len(row) else "" for row in rows]
        named = [row for row, cell in enumerate(cells) if cell and not NUMBER.fullmatch(cell)]
        if 2 * len(named) > len(rows) and _take_turns(names := [cells[row] for row in named], values[named]):
            raise ValueError(
                f"column {table.header.names[index]!r} seems to name several machines "
                f"({', '.join(sorted(set(names))[:3]):.80}): give --member '{table.header.names[index]}' or, "
                "if the file is one member, --file-name '{member}'"
            )


def _take_turns(names: list[str], states: Array) -> bool:
    """Whether the names come round in a fixed order, or change often with every state jumping between their levels."""
    distinct, code = np.unique(names, return_inverse=True)
    count = len(distinct)
    if len(code) < max(3 * count, 8) or np.mean(code[1:] != code[:-1]) < 1 / 3:
        return False
    if np.mean(code[count:] == code[:-count]) > 0.9:
        return True
    order = np.argsort(code, kind="stable")
    within = np.nansum(np.abs(np.diff(states[order], axis=0))[np.diff(code[order]) == 0], axis=0)
    across = np.nansum(np.abs(np.diff(states, axis=0)), axis=0)
    return bool(across.any() and (within <= across / 3).all())
