"""What an operator can say about one member."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from fleetmodel.spec.section import Section

Instant = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]


class Span(Section):
    """The time from `start` up to, but without, `end`."""

    start: Instant
    end: Instant

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.start >= self.end:
            raise ValueError("a span must start before it ends")
        return self


class MemberSettings(Section):
    """Which of a member's rows count, and for whom. No row is ever deleted."""

    shares: bool = Field(default=True, description="False: the member takes from the fleet without giving to it")
    repaired_after: int = Field(default=0, ge=0, description="Its first so many rows describe it before a repair")
    repaired_at: Instant | None = Field(default=None, description="Its rows before this time do, likewise")
    excluded: tuple[Span, ...] = Field(default=(), max_length=1000, description="Rows in these spans are ignored")
