"""All that a member needs to predict and act, as one file. The server and the device evaluate it alike."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from fleetmodel.archive import Format
from fleetmodel.planning.policy import Plan, Policy
from fleetmodel.planning.task import UNKNOWN
from fleetmodel.prediction import Predictor
from fleetmodel.reading import read_inputs

Mode = Literal["shadow", "active"]


@dataclass(frozen=True, eq=False)
class Bundle:
    """A member's predictor and policy. The policy looks ahead on this predictor, whichever it was planned on."""

    predictor: Predictor
    policy: Policy | None
    model_version: int
    revision: int
    mode: Mode

    def __post_init__(self) -> None:
        if self.policy and self.policy.predictor is not self.predictor:
            object.__setattr__(self, "policy", Policy(self.policy.plan, self.predictor))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises a `ValueError` if the file is damaged."""
        file = FORMAT.load(data)
        policy = Policy(file.plan, file.predictor) if file.plan else None
        return cls(file.predictor, policy, file.model_version, file.revision, file.mode)

    def to_bytes(self) -> bytes:
        plan = self.policy.plan if self.policy else None
        return FORMAT.dump(_File(self.predictor, plan, self.model_version, self.revision, self.mode))

    def knows(self, state: Any, action: Any, context: Any = None, past: Any = None) -> bool:
        """False if this step lies far outside all that the model has seen."""
        inputs, _ = read_inputs(self.predictor.spec, state, action, context, past)
        return bool((self.predictor.novelty(inputs) < UNKNOWN).all())


@dataclass(frozen=True, eq=False)
class _File:
    predictor: Predictor
    plan: Plan | None
    model_version: int
    revision: int
    mode: Mode


FORMAT = Format("bundle", 1, _File)
