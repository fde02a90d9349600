"""What a device and the service say to each other, and the limits that both keep to.

Rows travel unchecked, as `fleetmodel.reading` takes them, so that one bad row is refused alone and never its batch.
"""

import re
import secrets
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SkipValidation, model_validator

from fleetmodel import MemberSettings
from fleetmodel.reading import MAX_ROLLOUT_STEPS

MAX_BODY_BYTES = 16 * 2**20
"""A longer request is a 413."""
MAX_ROWS = 10_000
"""More rows in one batch or query are a 422."""
MAX_ACT_ROWS = 1000
MAX_MPC_ROWS = 100
REQUESTS_PER_SECOND = 1000
"""The default for each member or enrolment token. More are a 429 with `Retry-After`."""

NO_MODEL = "urn:fleetgp:problem:no-model"
"""The type of the 409 for a prediction or a bundle before the fleet's first fit."""
NO_POLICY = "urn:fleetgp:problem:no-policy"
"""The type of the 409 for an action while the member has no policy."""
SPEC_TAG = "Fleetgp-Spec"
"""The header of a bundle and of a member's spec that changes whenever the spec does."""


def _check_name(name: str) -> str:
    """Some scripts need spaces and joiners that Python does not count as printable."""
    if name in {".", ".."} or not re.sub("[\xa0\u200c\u200d\u202f\u3000]", " ", name).isprintable():
        raise ValueError(f"{name!r} cannot be a name: it must be printable, and neither '.' nor '..'")
    return name


Name = Annotated[str, Field(min_length=1, max_length=128), AfterValidator(_check_name)]
Token = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{32,128}$")]
Stream = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,64}$")]
RowNumber = Annotated[int, Field(ge=0, le=2**53)]
Mode = Literal["shadow", "active"]

Row = list[float] | dict[str, float]
Signals = SkipValidation[list[Row] | Row | Any]
Column = SkipValidation[list[float | None] | Any]
Past = SkipValidation[list[list[Row | None]] | Any]
Numbers = Annotated[list[list[float]] | list[float], Field(union_mode="left_to_right")]


def new_token() -> str:
    return f"fgp_{secrets.token_urlsafe(32)}"


class Request(BaseModel):
    """An unknown key is an error. NaN and infinity stay what they are, so that a refusal can name them."""

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="constants")


class Reply(BaseModel):
    """Unknown keys are ignored, so that a device outlives the service that it was built for."""

    model_config = ConfigDict(defer_build=True)


class Problem(Reply):
    """An error, as RFC 9457 has it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Enrolment(Request):
    """A device that draws its own `token`, and saves it first, can repeat this call when the reply is lost."""

    member: Name
    token: Token | None = None


class Credential(Reply):
    member: str
    token: str


class Acted(Request):
    """Which controller chose a row's action, and why. `proposal` is what the policy would have done instead."""

    source: Literal["policy", "fallback"]
    reason: str | None = Field(default=None, max_length=200)
    proposal: list[float] | None = Field(default=None, max_length=64)
    model_version: int | None = None


class Batch(Request):
    """Transitions, oldest first. `stream` and `first` number them, and a number already stored is not stored again."""

    state: Signals
    action: Signals = None
    next_state: Signals
    context: Signals = None
    reward: Column = None
    done: Column = None
    time: Column = None
    past: Past = None
    acted: list[Acted | None] | None = Field(default=None, max_length=MAX_ROWS)
    stream: Stream | None = None
    first: RowNumber | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.stream is None) != (self.first is None):
            raise ValueError("stream and first go together")
        return self


class Rejection(Reply):
    row: int = Field(description="The row's position in its batch, from 0")
    reason: str


class Receipt(Reply):
    """Every row of the batch is settled: on disk now, on disk before, or refused for good."""

    accepted: int
    duplicates: int
    rejected: list[Rejection]


class PredictQuery(Request):
    state: Signals
    action: Signals = None
    context: Signals = None
    past: Past = None


class RolloutQuery(Request):
    """One start, and a row of `actions` and of `context` for each step."""

    state: Signals
    actions: Signals = None
    context: Signals = None
    past: Past = None
    steps: int | None = Field(default=None, ge=1, le=MAX_ROLLOUT_STEPS)
    seed: int = Field(default=0, ge=0, lt=2**63)


class Predicted(Reply):
    """The next measured state. `low` to `high` is the 95% interval."""

    mean: Numbers
    std: Numbers
    low: Numbers
    high: Numbers
    model_version: int
    revision: int


class ActQuery(Request):
    state: Signals
    context: Signals = None
    past: Past = None
    forecast: Signals = None
    goal: dict[str, float] | None = Field(default=None, max_length=128)


class Action(Reply):
    """The version and revision are those that the policy was planned on."""

    action: Numbers
    model_version: int
    revision: int


class PolicyInfo(Reply):
    model_version: int
    revision: int
    planned_at: datetime | None = Field(description="Null for mpc, which plans at each step")
    outdated: bool = Field(description="It was planned for an earlier reward or control, and is being replaced")


class LatentInfo(Reply):
    """The posterior over the member's place in the fleet."""

    mean: Numbers
    std: Numbers
    model_version: int
    revision: int


class ChangeInfo(Reply):
    row: int = Field(description="The first row of the new dynamics, among those that the model reads")
    time: datetime


class MemberInfo(Reply):
    member: str
    transitions: int
    model_version: int | None
    revision: int
    mode: Mode
    last_seen: datetime | None = Field(description="When it last posted rows. An import does not count")
    flag: str | None = Field(description="Why the model takes it for faulty")
    changed_at: datetime | None = Field(description="When its dynamics last changed")
    changes: list[ChangeInfo]
    policy: PolicyInfo | None
    plan_failure: str | None = Field(description="Why the latest plan failed. The policy before it stays in service")
    has_token: bool
    settings: MemberSettings
