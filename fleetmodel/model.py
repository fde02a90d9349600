"""The fleet model as a library: a fit, and the rows that turn it into each member's model."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from fleetmodel.archive import Format
from fleetmodel.arrays import Array, Integers
from fleetmodel.learning import Fit, InMemory, Member, fit_fleet
from fleetmodel.learning.knowledge import Traits
from fleetmodel.learning.resemblance import correlation
from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.transitions import Rows, Transitions

KEPT_MEMBERS = 128


@dataclass(frozen=True, eq=False)
class _Updated:
    member: Member
    later: tuple[Rows, ...]


@dataclass(frozen=True, eq=False, repr=False)
class FleetModel:
    """One joint Gaussian process over a fleet. It is immutable: `update` gives a new one."""

    version: Fit
    _rows: Mapping[str, Rows]
    _build: Callable[[str], Member]
    _updated: Mapping[str, _Updated] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        spec: FleetSpec,
        data: Mapping[str, Transitions | Rows] | Any,
        seed: int = 0,
        *,
        settings: Mapping[str, MemberSettings] | None = None,
        warm: "FleetModel | None" = None,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Fit to each member's transitions, or to a log: a file, a folder or a data frame."""
        if not isinstance(data, Mapping):
            from fleetmodel.logs import read_log

            log = read_log(spec, data)
            spec, data = log.spec, log.rows
        rows = {name: _checked(spec, name, given) for name, given in data.items()}
        if unknown := [name for name in settings or () if name not in rows]:
            raise ValueError(f"there are settings for {unknown[0]!r}, which is no member")
        version = fit_fleet(
            spec, InMemory(rows), seed=seed, settings=settings, warm=warm.version if warm else None, progress=progress
        )
        return cls._of(version, rows)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            file = FORMAT.load(Path(path).read_bytes())
            parts = np.split(file.values, np.cumsum(file.counts)[:-1])
            return cls._of(
                file.version,
                {name: Rows(file.version.spec, part) for name, part in zip(file.members, parts, strict=True)},
            )
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit and every member's rows. An older file at `path` stays whole until the new one is."""
        rows = [self.rows(name) for name in self.members]
        file = _File(
            self.version, tuple(self.members), np.array([len(part) for part in rows]), Rows.join(self.spec, rows).values
        )
        draft = Path(f"{os.fspath(path)}.{os.getpid()}.part")
        try:
            with draft.open("wb") as stream:
                stream.write(FORMAT.dump(file))
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        finally:
            with suppress(FileNotFoundError, NotADirectoryError):
                draft.unlink()

    @property
    def spec(self) -> FleetSpec:
        return self.version.spec

    @property
    def members(self) -> list[str]:
        return list({**self._rows, **self._updated})

    @property
    def flagged(self) -> Mapping[str, str]:
        """Why each faulty member is taken for one."""
        return self.version.flagged

    def member(self, name: str) -> Member:
        if name in self._updated:
            return self._updated[name].member
        if name not in self._rows:
            raise UnknownMemberError(f"fleet {self.spec.name!r} has no member {name!r}: add it with update()")
        return self._build(name)

    def rows(self, name: str) -> Rows:
        """All of a member's rows."""
        later = self._updated[name].later if name in self._updated else ()
        return Rows.join(self.spec, [self._rows.get(name, Rows.join(self.spec)), *later])

    def update(self, name: str, rows: Transitions | Rows) -> "FleetModel":
        """A model with these rows added, for a new or a known member. Nothing is refitted."""
        later = _checked(self.spec, name, rows)
        before = self._updated.get(name) or _Updated(self._build(name), ())
        after = _Updated(before.member.update(later), (*before.later, later))
        return FleetModel(self.version, self._rows, self._build, {**self._updated, name: after})

    def refit(self, seed: int = 0) -> "FleetModel":
        """A new fit to all rows so far, started from this one."""
        settings = {remark.member: remark.settings for remark in self.version.remarks}
        return FleetModel.fit(
            self.spec, {name: self.rows(name) for name in self.members}, seed, settings=settings, warm=self
        )

    def correlation(self) -> Array:
        """(state signals, members, members), in the order of `members`."""
        return correlation(Traits.stack([self._traits(name) for name in self.members]), len(self.spec.state))

    def __repr__(self) -> str:
        return f"<FleetModel {self.spec.name!r} of {len(self.members)} members>"

    def __reduce__(self) -> tuple[Any, ...]:
        return FleetModel._of, (self.version, {name: self.rows(name) for name in self.members})

    @classmethod
    def _of(cls, version: Fit, rows: Mapping[str, Rows]) -> Self:
        @lru_cache(KEPT_MEMBERS)
        def build(name: str) -> Member:
            return version.member(name, rows.get(name) or Rows.join(version.spec))

        return cls(version, rows, build)

    def _traits(self, name: str) -> Traits:
        revised = name in self._updated or len(self._rows[name]) > self.version.counts.get(name, 0)
        if revised and not self.version.remark(name).solo:
            return Traits.of(self.member(name).followed.now)
        return self.version.traits_of(name)


class UnknownMemberError(KeyError, ValueError):
    """No member has that name."""

    __str__ = ValueError.__str__


def _checked(spec: FleetSpec, name: str, given: Transitions | Rows) -> Rows:
    if not isinstance(name, str):
        raise ValueError(f"a member's name must be text, not {name!r}")
    if not isinstance(given, Transitions | Rows):
        raise ValueError(f"member {name!r} needs Transitions, not {type(given).__name__}")
    try:
        return Rows.of(spec, given)
    except ValueError as error:
        raise ValueError(f"member {name!r}: {error}") from None


@dataclass(frozen=True, eq=False)
class _File:
    version: Fit
    members: tuple[str, ...]
    counts: Integers
    values: Array


FORMAT = Format("model", 1, _File)
