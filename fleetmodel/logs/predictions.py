"""A prediction for every row of a log."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fleetmodel.arrays import Array, Integers
from fleetmodel.logs.records import Records, read_records
from fleetmodel.logs.steps import blend, to_steps, usual_interval
from fleetmodel.logs.timeline import Timeline, put_in_order, without_repeats
from fleetmodel.prediction import Prediction, Predictor
from fleetmodel.spec import FleetSpec

PARTS = Prediction._fields
FORMULA = r"^[-=+@\t\r]"


def predict_log(
    spec: FleetSpec,
    source: Any,
    predictor_of: Callable[[str], Predictor],
    progress: Callable[[float], None] = lambda _share: None,
) -> pl.DataFrame:
    """For each row, in the log's order: member, episode, time, and each state signal one step later.

    The predictions are null for a row that lacks its member or a signal.
    """
    records = read_records(spec, source)
    now = np.column_stack([records.values[signal.name] for signal in spec.signals])
    past = _pasts(spec, records)
    ends = np.cumsum([len(spec.state), len(spec.action)])
    result = np.full((len(now), len(spec.state), len(PARTS)), np.nan)
    members = (
        records.labels.with_row_index()
        .filter(pl.col("member").is_not_null(), ~pl.col("overflow"), np.asarray(np.isfinite(now).all(axis=1)))
        .group_by("member")
        .agg("index")
    )
    for done, (name, index) in enumerate(zip(*members, strict=True)):
        rows = index.to_numpy()
        state, action, context = np.split(now[rows], ends, axis=1)
        result[rows] = np.stack(predictor_of(name).predict(state, action, context, past[rows]), axis=-1)
        progress((done + 1) / len(members))
    names = [f"{signal.name}_{part}" for signal in spec.state for part in PARTS]
    predictions = pl.DataFrame(result.reshape(len(now), len(names)), names, orient="row").fill_nan(None)
    return (
        records.labels.select("member", pl.col("episode").cast(pl.String), "time")
        .hstack(predictions)
        .filter(~records.labels["empty"])
    )


def _pasts(spec: FleetSpec, records: Records) -> Array:
    """(rows, history, signals): the steps before each row, NaN across a gap."""
    past = np.full((len(records.time), spec.model.history, len(spec.signals)), np.nan)
    ordered = put_in_order(records)
    line = without_repeats(records, ordered)
    step = spec.step or usual_interval(line) or 1.0
    line, linked, _ = to_steps(spec, step, records, line)
    if not linked.any():
        return past
    sample = _latest_samples(line, ordered, step)
    weight = (ordered.time - line.time[sample]) / step
    known = (sample >= 0) & (weight < 1 - 1e-4)
    weight[weight < 1e-4] = 0
    for back in range(spec.model.history):
        sample = np.maximum(sample - 1, -1)
        known &= linked[sample]
        before, after = line.row[sample[known]], line.row[sample[known] + 1]
        for index, signal in enumerate(spec.signals):
            values = line.values[signal.name]
            past[ordered.row[known], back, index] = blend(signal, values[before], values[after], weight[known])
    return np.where(np.isfinite(past).all(axis=2, keepdims=True), past, np.nan)


def _latest_samples(samples: Timeline, rows: Timeline, step: float) -> Integers:
    """For each row, the last sample of its series that is not after it, or -1."""
    latest = np.full(len(rows.time), -1)
    for low, high, first, end in zip(rows.bounds, rows.bounds[1:], samples.bounds, samples.bounds[1:], strict=False):
        found = np.searchsorted(samples.time[first:end], rows.time[low:high] + 1e-4 * step)
        latest[low:high] = np.where(found > 0, first + found - 1, -1)
    return latest


def write_predictions(predictions: pl.DataFrame, path: Path) -> None:
    """As Parquet if the suffix says so. In a CSV file, an apostrophe keeps text from being run as a formula."""
    if path.suffix.lower() == ".parquet":
        predictions.write_parquet(path)
        return
    text = pl.col(pl.String)
    is_formula = text.str.contains(FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    escaped = predictions.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    escaped.rename(lambda name: "'" + name if re.match(FORMULA, name) else name).write_csv(path)
