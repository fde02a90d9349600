"""Noticing that a table which is taken for one member holds several."""

import numpy as np
import polars as pl

from fleetmodel.arrays import Array, Integers
from fleetmodel.logs.cells import SWITCHES, as_names, is_text
from fleetmodel.logs.header import NUMBER
from fleetmodel.logs.layout import Layout
from fleetmodel.logs.tables import Table
from fleetmodel.spec import FleetSpec

FIRST_ROWS = 1000
CALENDAR = 6 * 3600  # at this pace, weekdays, shifts and the hours of the day take turns as well
MIN_TURNS = 8


def refuse_mixed(table: Table, layout: Layout, rows: pl.DataFrame, spec: FleetSpec) -> None:
    """Raise if a column has a few names or numbers that take turns, unlike a status, which changes seldom.

    Besides the unused columns, it may be a state: `fleetgp init` takes any column of numbers for one.
    """
    if isinstance(layout.member, int) or "{member}" in (spec.log.file_name or ""):
        return
    rows = rows.head(FIRST_ROWS)
    seconds = rows["seconds"].to_numpy()
    if not (intervals := np.abs(np.diff(seconds[np.isfinite(seconds)]))).size:
        return
    interval = np.quantile(intervals, 0.25)
    states = {signal.name: rows[f"={signal.name}"] for signal in spec.state}
    titles, used = table.header.names, layout.columns
    unused = [at for at, title in enumerate(titles) if title and at not in used]
    suspects = _first_cells(table, unused, len(rows))
    suspects |= {at: states[name] for name, at in layout.value_columns.items() if name in states}
    found: dict[str, list[str]] = {}
    is_clear = False
    for at, column in suspects.items():
        names, named, are_numbers = _names(column)
        distinct, code = np.unique(names, return_inverse=True)
        may_measure = at in used or are_numbers
        turn = interval * len(distinct) if may_measure else interval
        if 2 * len(names) <= len(rows) or turn >= CALENDAR or not _change_often(code):
            continue
        others = np.reshape([own.to_numpy()[named] for own in states.values() if own is not column], (-1, len(named))).T
        jumps = _jumps(code, others)
        if may_measure:
            is_mixed = _are_smoother(jumps, len(code)) and _have_own_logs(code, seconds[named], others, spec.step)
        else:
            is_mixed = _all_below(jumps, 1 / 3) or _in_fixed_order(code)
        is_clear |= is_mixed
        if is_mixed or (at in unused and _all_below(jumps, 2 / 3 / len(distinct))):  # levels alone only suggest it
            found[titles[at]] = distinct.tolist()
    if is_clear:
        best, *rest = sorted(found, key=lambda title: -len(found[title]))  # machines may share a site or a setting
        rivals = "".join(f", or --member '{title}'" for title in rest[:3])
        raise ValueError(
            f"column {best!r} seems to name several machines ({', '.join(found[best][:3]):.80}): "
            f"give --member '{best}'{rivals} or, if the file is one member, --file-name '{{member}}'"
        )


def _first_cells(table: Table, columns: list[int], rows: int) -> dict[int, pl.Series]:
    """Those of the columns that can be loaded: a stray quotation mark in a remark must not cost the log."""
    try:
        return dict(zip(columns, table.load(columns, rows=rows), strict=False)) if columns else {}
    except ValueError:
        apart = columns if len(columns) > 1 else []
        return {at: cells for at in apart for cells in _first_cells(table, [at], rows).values()}


def _names(column: pl.Series) -> tuple[list[str], list[int], bool]:
    """The cells that could name a machine, their rows, and whether most are whole numbers or switches."""
    if not (is_text(column) or column.dtype.is_numeric()):
        return [], [], False
    cells = [(cell or "").strip() for cell in as_names(column)]
    whole = [cell.removesuffix(".0").isdecimal() or cell.lower() in SWITCHES for cell in cells]
    rows = [row for row, cell in enumerate(cells) if whole[row] or (cell and not NUMBER.fullmatch(cell))]
    return [cells[row] for row in rows], rows, 2 * sum(whole) > len(rows)


def _change_often(code: Integers) -> bool:
    return len(code) >= max(3 * (code.max() + 1), 8) and bool(np.mean(code[1:] != code[:-1]) >= 1 / 3)


def _in_fixed_order(code: Integers) -> bool:
    count = code.max() + 1
    return bool(np.mean(code[count:] == code[:-count]) > 0.9)


def _jumps(code: Integers, states: Array) -> Array:
    """For each state that changes: its mean change to the next row of the same name, over that to the next row."""
    order = np.argsort(code, kind="stable")
    changes = np.diff(states[order], axis=0)[np.diff(code[order]) == 0], np.diff(states, axis=0)
    within, across = (np.nansum(np.abs(change), axis=0) / len(change) for change in changes)
    return np.asarray(within[across > 0] / across[across > 0])


def _all_below(jumps: Array, limit: float) -> bool:
    return len(jumps) > 0 and bool(jumps.max() <= limit)


def _are_smoother(jumps: Array, rows: int) -> bool:
    """Whether the states are smoother when taken name by name, beyond chance."""
    return len(jumps) > 0 and bool(jumps.mean() <= min(0.75, 1 - 3 / np.sqrt(rows)))


def _have_own_logs(code: Integers, seconds: Array, states: Array, step: float | None) -> bool:
    """Whether each number returns steadily, and either once a step or with a course of its own.

    That the states jump along shows little, as they do so with a set point, a relay or a phase too.
    """
    beat = pl.col("seconds").diff().abs()
    is_steady = (beat - beat.median()).abs() <= beat.median() / 3
    rows = pl.DataFrame({"code": code, "seconds": seconds}).drop_nans()
    steady, usual = rows.select(steady=is_steady.over("code").mean(), usual=beat.over("code").median()).row(0)
    if steady is None or steady <= 0.8:
        return False
    return bool(step and abs(usual - step) <= 0.1 * step) or _take_own_courses(code, states)


def _take_own_courses(code: Integers, states: Array) -> bool:
    """Whether, for most numbers, the states follow from that number's last row and hardly from the row before."""
    is_complete = np.isfinite(states).all(axis=1)
    code, states = code[is_complete], states[is_complete]
    verdicts = []
    for number in np.unique(code):
        rows = np.flatnonzero(code == number)
        if len(rows) > MIN_TURNS:
            own, before = (_unexplained(states[rows[1:]], states[earlier]) for earlier in (rows[:-1], rows[1:] - 1))
            verdicts.append(before > 0.5 and own < 0.6 * before)
    return len(verdicts) > 1 and bool(np.mean(verdicts) > 2 / 3)


def _unexplained(states: Array, earlier: Array) -> float:
    """The share of a changing state's variance that its earlier value leaves, on average."""
    changes = (np.ptp(states, axis=0) > 0) & (np.ptp(earlier, axis=0) > 0)
    left = [1 - np.corrcoef(states[:, at], earlier[:, at])[0, 1] ** 2 for at in np.flatnonzero(changes)]
    return float(np.mean(left)) if left else 1.0
