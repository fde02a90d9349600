"""What every table of a spec has in common."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Section(BaseModel):
    """Immutable, with finite numbers and no unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def explain(error: ValidationError) -> str:
    """A validation error on one line, with the key of each fault."""
    faults = []
    for fault in error.errors():
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        key = ".".join(map(str, fault["loc"]))
        faults.append(f"{key}: {cause}" if key else cause)
    return "; ".join(faults)
