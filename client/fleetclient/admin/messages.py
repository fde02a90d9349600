"""What an operator's tools and the service say to each other."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from fleetclient.wire import MAX_ROWS, Acted, Mode, Name, Receipt, Reply, Request, RowNumber, Stream
from fleetmodel.spec.fleet import MAX_HISTORY
from fleetmodel.spec.member import Instant, Span

DATA_DIR = Path("fleetgp-data")
TOKEN_FILE = "admin-token"
MAX_PAGE = 1000
MAX_IMPORT_PARTS = 1000
MAX_CORRELATED = 256

T = TypeVar("T")
Serial = Annotated[int, Field(ge=0, lt=2**31)]
JobKind = Literal["refit", "plan", "check"]
JobStatus = Literal["queued", "running", "succeeded", "failed"]
ExportFormat = Literal["csv", "jsonl"]
MemberOrder = Literal["attention", "name", "transitions", "last_seen"]


class Page(Reply, Generic[T]):
    items: list[T]
    total: int = Field(description="How many there are on all pages")


class FleetInfo(Reply):
    fleet: str
    members: int
    transitions: int
    flagged: int
    changed: int
    model_version: int | None
    pinned: bool
    retention_days: float | None
    last_seen: datetime | None
    created_at: datetime


class Retention(Request):
    days: float | None = Field(gt=0, le=36500, description="How long rows are kept after their arrival. Null: for ever")


class MemberSummary(Reply):
    member: str
    transitions: int
    mode: Mode
    last_seen: datetime | None
    flag: str | None
    changed_at: datetime | None
    policy_version: int | None
    plan_failure: str | None
    has_token: bool


class MemberUpdate(Request):
    """Only the keys that are given change. All but `mode` queue a refit, and take effect with it."""

    mode: Mode | None = Field(default=None, description="Null: the spec's mode")
    shares: bool = Field(default=True, description="False: it takes from the fleet without giving to it")
    repaired_at: Instant | Literal["now"] | None = Field(default=None, description="Null: it was never repaired")
    excluded: list[Span] = Field(default=[], max_length=1000, description="Replaces the spans that are ignored")

    @field_validator("repaired_at", mode="wrap")
    @classmethod
    def _one_cause(cls, value: Any, read: ValidatorFunctionWrapHandler) -> Any:
        try:
            return read(value)
        except ValidationError:
            raise ValueError(f"{value!r:.40} is neither an ISO 8601 time nor 'now'") from None


class EnrolmentTokenRequest(Request):
    hours: float = Field(default=24.0, gt=0, le=24 * 3660, description="How long it is valid")


class EnrolmentTokenInfo(Reply):
    id: int
    created_at: datetime
    expires_at: datetime


class EnrolmentToken(EnrolmentTokenInfo):
    token: str


class VersionInfo(Reply):
    version: int
    in_service: bool
    members: int
    transitions: int
    seconds: float = Field(description="How long the fit took")
    held_back: str | None = Field(description="Why it was not promoted")
    created_at: datetime


class VersionChoice(Request):
    version: Serial | None = Field(default=None, description="Default: the current for a pin, else the one before it")


class Queued(Reply):
    job: int


class Deleted(Reply):
    job: int | None = Field(description="The refit that takes the member out of the model. Null if it had no rows")


class JobInfo(Reply):
    job: int
    fleet: str
    kind: JobKind
    status: JobStatus
    progress: float
    reason: str
    outcome: str | None
    error: str | None
    model_version: int | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ImportPart(Request):
    """The next `rows` of an import's data. Rows without times need a `stream` to be recognised again."""

    member: Name
    rows: int = Field(ge=0, le=MAX_ROWS)
    stream: Stream | None = None
    first: RowNumber = 0


class Import(Request):
    """Rows of many members as one matrix of little-endian doubles, laid out like `Rows.values`, in base64."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    signals: tuple[list[str], list[str], list[str]] = Field(description="The names of state, action and context")
    step: float | None = None
    history: int = Field(ge=0, le=MAX_HISTORY)
    parts: list[ImportPart] = Field(max_length=MAX_IMPORT_PARTS)
    data: bytes


class Imported(Reply):
    receipts: list[Receipt] = Field(description="One for each part")


class StoredRows(Reply):
    """A member's rows as columns, in the order of their arrival."""

    position: list[int]
    time: list[float | None]
    state: list[list[float]]
    action: list[list[float]]
    context: list[list[float]]
    next_state: list[list[float]]
    reward: list[float | None]
    done: list[bool]
    past: list[list[list[float | None]]]
    acted: list[Acted | None]
    late: list[bool] = Field(description="Whether the row was imported after rows that happened later")


class Neighbour(Reply):
    member: str
    correlation: float


class Correlation(Reply):
    signals: list[str]
    members: list[str]
    correlation: list[list[list[float]]] = Field(description="(signals, members, members)")
    model_version: int


class FleetMap(Reply):
    """Members that are alike lie close together."""

    members: list[str]
    positions: list[list[float]]
    model_version: int
