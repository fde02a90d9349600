"""What an evaluation tests, chosen before any model is fitted."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Integers
from fleetmodel.evaluation.split import BLOCK, Split, split_blocks, windows
from fleetmodel.logs import Log

MAX_ROLLOUTS = 80
MAX_NEWCOMERS = 12
MAX_TEACHERS = 48
LESSONS = 0, 5, 10, 30, 100, 300, 1000


@dataclass(frozen=True, eq=False)
class Design:
    block: int
    split: Split
    steps: int
    stretches: dict[str, Integers]  # each member's runs of `steps` held-out transitions
    rollouts: Counter[str]  # for how many of these the intervals are tested too
    newcomers: list[str]  # they join a second fit, of the teachers alone
    teachers: list[str]
    lessons: list[int]  # the numbers of its own transitions after which a newcomer is tested


def design_trial(log: Log, steps: int) -> Design:
    """Blocks and `steps` shrink as far as a short log needs."""
    if steps < 1:
        raise ValueError(f"the steps ahead must be at least 1, not {steps}")
    block = min(max(BLOCK, steps), int(np.median([len(rows) for rows in log.rows.values()])) // 5) or 1
    split = split_blocks(log, block, newcomers=slice(0))
    if not any(map(len, split.test.values())):
        raise ValueError("the log is too short to hold rows out: a member needs at least two transitions in a row")
    steps = min(steps, block)
    while not any(len(windows(starts, steps)) for starts in split.test_starts.values()):
        steps -= 1
    stretches = {name: windows(starts, steps) for name, starts in split.test_starts.items()}
    rollouts = Counter(_spread([name for name, own in stretches.items() for _ in own], MAX_ROLLOUTS))

    names = list(log.rows)
    tested = [name for name in names if len(split.test[name])]
    newcomers = _spread(tested[2::3] or tested[1:], MAX_NEWCOMERS)
    teachers = _spread([name for name in names if name not in newcomers], MAX_TEACHERS)
    longest = np.median([len(split.train[name]) for name in newcomers]) if newcomers else -1
    lessons = [size for size in LESSONS if size <= longest]
    return Design(block, split, steps, stretches, rollouts, newcomers, teachers, lessons)


def _spread(names: list[str], most: int) -> list[str]:
    count = min(most, len(names))
    return [names[index * len(names) // count] for index in range(count)]
