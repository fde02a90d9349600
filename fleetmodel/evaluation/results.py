"""What an evaluation finds. Errors are root mean squares in the signal's own unit, and NaN where nothing was tested."""

from dataclasses import dataclass

from fleetmodel.evaluation.actions import ActionCheck
from fleetmodel.logs import LogSummary


@dataclass(frozen=True)
class Errors:
    """Of the fleet model and the three it is compared with. `coverage` is that of its 95% intervals."""

    fleet: float
    alone: float
    pooled: float
    unchanged: float
    coverage: float


@dataclass(frozen=True)
class SignalResult:
    """For the typical member."""

    signal: str
    unit: str | None
    one_step: Errors
    many_steps: list[Errors]  # after 1, 2, ... steps
    newcomer: dict[int, Errors]  # one step ahead, by the number of its own transitions


@dataclass(frozen=True)
class MemberResult:
    member: str
    transitions: int
    flag: str | None
    nearest: str | None
    correlation: float  # with the nearest
    one_step: dict[str, Errors]  # by signal
    many_steps: dict[str, Errors]  # at the last step


@dataclass(frozen=True)
class Evaluation:
    fleet: str
    log: LogSummary
    block: int  # the rows in a typical member's block
    held_out: int
    steps: int
    newcomers: list[str]
    signals: list[SignalResult]
    members: list[MemberResult]
    actions: list[ActionCheck]
