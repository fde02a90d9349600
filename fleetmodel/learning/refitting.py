"""What a fit takes over from the one before it."""

from collections.abc import Mapping

from fleetmodel.learning.fit import USUAL, Fit, Pedigree
from fleetmodel.learning.survey import Before
from fleetmodel.spec import MemberSettings
from fleetmodel.transitions import Rows

MOST_WARM_STARTS = 7
GROWTH = 1.5
"""What was learned from some rows is a good start for up to so many times as many."""


def may_start_warm(cold: Pedigree, now: Pedigree) -> bool:
    """A warm start keeps the rank, so a fleet that has grown much, or has long been refitted warm, starts cold."""
    return now.members <= 1.25 * cold.members and now.rows <= GROWTH * cold.rows and cold.refits < MOST_WARM_STARTS


def before(earlier: Fit | None, name: str, count: int, settings: MemberSettings, is_warm: bool) -> Before:
    """What the `earlier` fit knew of a member that now has `count` rows."""
    if not earlier or name not in earlier.counts:
        return Before()
    remark, seen = earlier.remark(name), earlier.counts[name]
    known = is_warm and 0 < count <= GROWTH * seen and remark.is_usual and settings == USUAL
    return Before([*(change.row for change in remark.changes), seen], earlier.traits_of(name) if known else None)


def changes_under(earlier: Fit, shard: Mapping[str, Rows]) -> dict[str, list[int]]:
    """The rows of each member's changes, as an update finds them. Tuning takes a change of many for the fleet's way."""
    return {name: [change.row for change in earlier.member(name, rows).changes] for name, rows in shard.items()}
