"""Each step's `past`: the steps before it, the latest first, and never one from across a gap.

A step follows the one before it if it starts in the state where that one ended and is not late, or if it starts one
`step` of time later, as when the sensors are read again in between. Nothing follows a terminal state or a reset.
"""

import time
from collections.abc import Iterator, Sequence

from fleetclient.records import Record, in_order
from fleetmodel import FleetSpec
from fleetmodel.spec.fleet import MAX_HISTORY

Past = list[list[float]]

PAUSE = 60.0
"""The seconds by which the device's own clock may run over, since a simulated plant does not keep to it."""


def pasts(spec: FleetSpec, records: Sequence[Record], depth: int) -> Iterator[Past]:
    """Up to `depth` earlier steps for each of the `records`, and last for a step that follows them all."""
    past: Past = []
    for index, record in enumerate(records):
        if index and not _follows(spec, records[index - 1], record):
            past = []
        yield past
        step = _inputs(spec, record)
        past = [step, *past][:depth] if step and not record.done else []
    yield past


class Recent:
    """The device's latest steps, for the decision or prediction that comes next."""

    def __init__(self) -> None:
        self.records: tuple[Record, ...] = ()
        self._added_at = self._interval = 0.0

    def add(self, records: Sequence[Record]) -> None:
        now = time.time()
        self.records = (*self.records, *records[-MAX_HISTORY:])[-MAX_HISTORY:]
        self._added_at, self._interval = now, now - self._added_at

    def before(self, spec: FleetSpec, state: list[float]) -> Past | None:
        """The past of a step that starts now in `state`. One step at least, for rewards on changing the action."""
        records, depth = self.records, max(spec.model.history, 1)
        if not records:
            return None
        follows = in_order(records[-1].next_state, spec.state) == state
        if spec.step:
            idle = time.time() - self._added_at
            in_real_time = _on_time(self._interval, spec.step) and _on_time(spec.step + idle, spec.step)
            follows = in_real_time or (follows and idle < spec.step / 2 + PAUSE)
        *_, past = pasts(spec, records[-depth:], depth)
        return past if follows and past else None


def _follows(spec: FleetSpec, before: Record, record: Record) -> bool:
    if record.fresh:
        return False
    joins = in_order(before.next_state, spec.state) == in_order(record.state, spec.state)
    if spec.step is None or before.time is None or record.time is None:
        return joins
    elapsed, slack = record.time - before.time, PAUSE if record.stamped else 0.0
    return _on_time(elapsed, spec.step) or (joins and -slack <= elapsed < 1.5 * spec.step + slack)


def _on_time(elapsed: float, step: float) -> bool:
    return abs(elapsed - step) < step / 2


def _inputs(spec: FleetSpec, record: Record) -> list[float] | None:
    parts = (record.state, spec.state), (record.action, spec.action), (record.context, spec.context)
    values = [value for row, signals in parts for value in in_order(row, signals) or ()]
    return values if len(values) == len(spec.signals) else None
