"""What an evaluation tests."""

from collections import Counter
from collections.abc import Collection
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


@dataclass(frozen=True)
class School:
    """The `newcomers` join a fit of the `teachers`, and are tested after so many transitions as each lesson says."""

    newcomers: list[str]
    teachers: list[str]
    lessons: list[int]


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
    return Design(block, split, steps, stretches, rollouts)


def choose_school(split: Split, faulty: Collection[str]) -> School:
    """Every third sound member with a long enough log is a newcomer, and all of them take every lesson."""
    sizes = {name: len(rows) for name, rows in split.train.items() if len(split.test[name]) and name not in faulty}
    usual = np.median([*sizes.values()] or [0])
    lessons = [size for size in LESSONS if size <= usual]
    able = [name for name, size in sizes.items() if size >= lessons[-1]]
    newcomers = _spread(able[2::3] or able[1:], MAX_NEWCOMERS)
    teachers = _spread([name for name in split.train if name not in newcomers], MAX_TEACHERS)
    return School(newcomers, teachers, lessons if newcomers else [])


def _spread(names: list[str], most: int) -> list[str]:
    count = min(most, len(names))
    return [names[index * len(names) // count] for index in range(count)]
