"""One measured or chosen quantity."""

from typing import Any, Self

from pydantic import Field, model_validator

from fleetmodel.spec.section import Section


class Signal(Section):
    """A name, and optionally its usual range. Bounds bind a policy's actions and never reject a measured row."""

    name: str = Field(min_length=1, max_length=128)
    low: float | None = None
    high: float | None = None
    unit: str | None = Field(default=None, max_length=64)
    angle: bool = False
    values: tuple[float, ...] | None = Field(default=None, min_length=1, max_length=1024)
    dynamics: bool = Field(default=True, description="False: a context signal, such as a price, that moves nothing")

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"{self.name!r} needs low < high, not {self.low} and {self.high}")
        if self.values and len(set(self.values)) < len(self.values):
            raise ValueError(f"{self.name!r} lists a value twice")
        return self

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The lowest and highest usual value, if the spec gives both."""
        if self.values:
            return min(self.values), max(self.values)
        return None if self.low is None or self.high is None else (self.low, self.high)
