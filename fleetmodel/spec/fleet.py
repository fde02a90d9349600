"""The fleet spec."""

import json
import tomllib
from collections import Counter
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from fleetmodel.spec.control import ControlSettings, Reward, check_control
from fleetmodel.spec.log import LogSettings
from fleetmodel.spec.section import Section, explain
from fleetmodel.spec.signal import Signal

MAX_SIGNALS = 64
MAX_HISTORY = 16


class ModelSettings(Section):
    """How the members' dynamics are learned."""

    sharing: Literal["coregional", "latent", "pooled", "none"] = "coregional"
    rank: int | None = Field(default=None, ge=1, le=16)
    kernel: Literal["rq+linear", "se"] = "rq+linear"
    noise: Literal["student", "gaussian"] = "student"
    history: int = Field(default=0, ge=0, le=MAX_HISTORY)
    support: int | None = Field(default=None, ge=1, le=1024)
    support_choice: Literal["greedy", "annealing"] = "greedy"


class FleetSpec(Section):
    """Everything that the members of one fleet have in common."""

    name: str = Field(min_length=1, max_length=128)
    step: float | None = Field(default=None, gt=0)
    state: tuple[Signal, ...] = Field(min_length=1, max_length=MAX_SIGNALS)
    action: tuple[Signal, ...] = Field(default=(), max_length=MAX_SIGNALS)
    context: tuple[Signal, ...] = Field(default=(), max_length=MAX_SIGNALS)
    model: ModelSettings = ModelSettings()
    reward: Reward | None = None
    control: ControlSettings = ControlSettings()
    log: LogSettings = LogSettings()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a `.json` file, or TOML under any other name."""
        file = Path(path)
        parse = json.loads if file.suffix.lower() == ".json" else tomllib.loads
        try:
            return cls.model_validate(parse(file.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            raise ValueError(f"{file}: {explain(error)}") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file}: {error}") from None

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        """State, action and context: one step's inputs, in order."""
        return self.state + self.action + self.context

    def with_model(self, **settings: Any) -> Self:
        """This spec with other model settings."""
        return self.model_copy(update={"model": ModelSettings.model_validate(self.model.model_dump() | settings)})

    @model_validator(mode="after")
    def _check(self) -> Self:
        name, count = Counter(signal.name for signal in self.signals).most_common(1)[0]
        if count > 1:
            raise ValueError(f"signal {name!r} is named twice")
        if inert := [signal.name for signal in self.state + self.action if not signal.dynamics]:
            raise ValueError(f"{inert[0]!r} cannot have dynamics = false: only a context signal can")
        check_control(self.reward, self.control, self.state, self.action, self.context, self.model.history)
        return self
