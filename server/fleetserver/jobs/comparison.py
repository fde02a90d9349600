"""Whether a new fit predicts recent rows clearly worse than the one in service."""

from dataclasses import replace

import numpy as np

from fleetmodel import Rows
from fleetmodel.angles import difference
from fleetmodel.arrays import Array
from fleetmodel.learning import Fit
from fleetserver.storage import members, rows
from fleetserver.storage.database import Database
from fleetserver.storage.fleets import Fleet

MEMBERS = 24
HELD_OUT = 20
"""The most rows that a member holds out. It keeps at least three quarters."""
ENOUGH = 20
"""With fewer held-out rows in all, nothing is clear."""
WORSE = 1.5
"""The ratio of interval scores, as a geometric mean over members and signals, that holds a fit back."""
WILD = 100
"""A row on which even the better fit scores this many times its median says nothing about either."""


def objection(database: Database, fleet: Fleet, since: float, new: Fit, old: Fit | None) -> str | None:
    """Why `new` must not replace `old`. Both condition each member on all but its latest rows, and predict those."""
    if old is None:
        return None
    with database.read() as db:
        latest = members.most_recent(db, fleet, MEMBERS + len(new.flagged))
    ratios, held = [], 0
    for member_id in [each for each in latest if str(each) not in new.flagged][:MEMBERS]:
        with database.read() as db:
            history = rows.histories(db, new.spec, [member_id], since).get(member_id)
        own = history.arranged(len(history.rows)).rows if history else Rows.join(new.spec)
        if count := min(HELD_OUT, len(own) // 4):
            scores = _without_wild(np.stack([_scores(fit, str(member_id), own, count) for fit in (new, old)]))
            if np.isinf(scores[0]).any():
                return "its predictions of recent rows are not finite"
            if tame := scores.shape[1]:
                ours, theirs = np.log((scores / tame).sum(axis=1))
                ratios.append(ours - theirs)
                held += tame
    if held < ENOUGH or (ratio := float(np.exp(np.mean(ratios)))) <= WORSE:
        return None
    return f"its interval score on {held} recent rows is {ratio:.1f} times that of the version in service"


def _without_wild(scores: Array) -> Array:
    """`scores` are (fits, rows, signals)."""
    best = scores.min(axis=0)
    usual = np.quantile(best, 0.5, axis=0, method="lower")
    return scores[:, (np.isfinite(best) & (best / WILD <= usual)).all(axis=1)]


@np.errstate(over="ignore", invalid="ignore")
def _scores(fit: Fit, key: str, own: Rows, count: int) -> Array:
    """(rows, signals): the width of the 95% interval plus 40 times the distance by which it misses. Never NaN."""
    kept, held = own[:-count], own[-count:]
    shorter = replace(fit, rows=np.minimum(fit.rows, len(kept)))  # or the member would pass for a newcomer
    found = shorter.member(key, kept).predict(held.state, held.action, held.context, held.past)
    error = difference(fit.spec.state, held.next_state, found.mean)
    half_width = (found.high - found.low) / 2
    scores = 2 * half_width + 40 * np.maximum(np.abs(error) - half_width, 0)
    return np.where(np.isnan(scores), np.inf, scores + np.finfo(float).tiny)
