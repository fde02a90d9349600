"""A whole fit: tune on a sample, survey every member, and solve once for the shared factors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from fleetmodel.learning.evidence import Factors, Message
from fleetmodel.learning.fit import USUAL, Fit, Pedigree, Remark
from fleetmodel.learning.flags import FEWEST_ROWS, nudges_of, out_of_reach, reach_of
from fleetmodel.learning.following import follow
from fleetmodel.learning.knowledge import Knowledge, Traits, lives
from fleetmodel.learning.refitting import before, changes_under, may_start_warm
from fleetmodel.learning.sample import (
    SAMPLE_ROWS,
    SHARD_MEMBERS,
    Excerpt,
    InMemory,
    RowSource,
    draw_sample,
    shards,
    sort_out,
)
from fleetmodel.learning.scaling import find_encoding, still_suits
from fleetmodel.learning.study import study
from fleetmodel.learning.survey import Before, Profile, Surveyor
from fleetmodel.learning.table import Encoded
from fleetmodel.learning.tasks import own_workers, stream
from fleetmodel.prediction.encoding import Encoding
from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.threads import single_threaded
from fleetmodel.transitions import Rows

MEMBER_COST, TUNING_COST, MUCH_WORK = 50, 8, 250_000
"""In rows of one signal to survey: a member, a row to tune on, and about three seconds."""
MOST_SOLOS = 32


def fit_fleet(
    spec: FleetSpec,
    source: RowSource,
    *,
    seed: int = 0,
    warm: Fit | None = None,
    settings: Mapping[str, MemberSettings] | None = None,
    executor: Executor | None = None,
    progress: Callable[[float], None] | None = None,
) -> Fit:
    """Fit a fleet to every row of `source`, starting from the `warm` fit where that still suits.

    Only the caller reads `source`, a bounded shard at a time. Tasks for the `executor` take arrays and return arrays.
    `progress` is told the share that is done.
    """
    settings = {name: (settings or {}).get(name, USUAL) for name in source.counts}
    rows = sum(source.counts.values())
    tuned = min(rows, SAMPLE_ROWS[1])
    if warm and may_start_warm(warm.pedigree, Pedigree(0, tuned, 0)):
        tuned = 0
    work = len(spec.state) * (rows + MEMBER_COST * len(settings) + TUNING_COST * tuned)
    with single_threaded, nullcontext(executor) if executor else own_workers(work > MUCH_WORK) as workers:
        return _Fitting(spec, source, settings, seed, warm, workers, progress or (lambda share: None)).run()


class _Fitting:
    def __init__(
        self,
        spec: FleetSpec,
        source: RowSource,
        settings: Mapping[str, MemberSettings],
        seed: int,
        earlier: Fit | None,
        executor: Executor,
        progress: Callable[[float], None],
    ) -> None:
        self.spec, self.source, self.settings, self.seed = spec, source, settings, seed
        self.executor, self.progress = executor, progress
        self.profiles: dict[str, Profile] = {}
        self.totals: list[Message] = []
        self.earlier, self.is_warm = earlier, False

    def run(self) -> Fit:
        spec, settings, names = self.spec, self.settings, list(self.settings)
        sample = draw_sample(spec, self.source, {name: own for name, own in settings.items() if own.shares}, self.seed)
        if not sample:  # nobody gives, so each member learns alone
            sample = draw_sample(spec, self.source, settings, self.seed)
            spec = spec.with_model(sharing="none")
        if not sample:
            raise ValueError(f"fleet {spec.name!r} has no rows to learn from, so there is no model yet")
        surveyor, pedigree = self._tune(spec, sample)
        self._survey(surveyor, [name for name in names if name not in sample], SHARD_MEMBERS)

        knowledge = surveyor.knowledge
        if self.totals:
            pairs = zip(knowledge.patterns, self.totals, strict=True)
            knowledge = replace(
                knowledge, patterns=tuple(replace(pattern, factors=Factors.given(total)[0]) for pattern, total in pairs)
            )
        solos = self._solos(knowledge)
        remarks = [Remark(name, settings[name], *self.profiles[name][1:3], solos.get(name)) for name in names]
        self.progress(1.0)
        return Fit(
            self.spec,
            knowledge,
            tuple(names),
            np.array([self.source.counts[name] for name in names]),
            Traits.stack([self.profiles[name].traits for name in names]),
            tuple(remark for remark in remarks if not remark.is_usual),
            pedigree,
        )

    def _tune(self, spec: FleetSpec, sample: Mapping[str, Excerpt]) -> tuple[Surveyor, Pedigree]:
        """Tune on the sample and survey its members. If that reveals faults or changes, do both once more."""
        warm, encoding = self.earlier, _sound_encoding(spec, [excerpt.rows for excerpt in sample.values()])
        pedigree = Pedigree(len(sample), sum(len(excerpt.rows) for excerpt in sample.values()), 0)
        verdicts = {name: _verdict(warm.remark(name) if warm else Remark(name)) for name in sample}
        if warm and still_suits(warm.knowledge.encoding, encoding) and may_start_warm(warm.pedigree, pedigree):
            encoding = replace(warm.knowledge.encoding, spec=spec, best=encoding.best, seen=encoding.seen)
            pedigree = warm.pedigree._replace(refits=warm.pedigree.refits + 1)
            self.is_warm = True
        encoded = {
            name: replace(Encoded.of(encoding, rows), numbers=numbers) for name, (rows, numbers, _) in sample.items()
        }
        reach = reach_of(list(encoded.values()))
        nudges = nudges_of(encoding, Rows.join(spec, [excerpt.rows for excerpt in sample.values()]))
        for first in True, False:
            sound = {}
            for name, (flagged, changes) in verdicts.items():
                for life, rows in lives(name, encoded[name], sample[name].earlier, changes).items():
                    if not flagged and not out_of_reach(encoding, reach, rows):
                        sound[life] = rows
            sound = sound or lives(name, encoded[name], sample[name].earlier, changes)
            knowledge, traits, norms = study(
                encoding, sound, nudges, self.seed, warm if self.is_warm else None, self.executor
            )
            surveyor, self.profiles, self.totals = Surveyor(knowledge, traits, reach, norms), {}, []
            self._survey(surveyor, list(sample), -(-len(sample) // 2))
            earlier, verdicts = verdicts, {name: _verdict(self.profiles[name]) for name in sample}
            if first and warm and warm.spec.signals == spec.signals:
                verdicts |= self._seen_between(warm, [name for name in sample if verdicts[name] == (False, [])])
            if all(verdicts[life.name] == earlier[life.name] for life in sound):
                break
        return surveyor, pedigree

    def _survey(self, surveyor: Surveyor, names: Sequence[str], most: int) -> None:
        calls = (
            (shard, {name: self.settings[name] for name in shard}, {name: self._before(name) for name in shard})
            for shard in shards(self.spec, self.source, names, most)
        )
        for profiles, totals in stream(self.executor, surveyor.survey, calls):
            self.profiles |= profiles
            if self.totals and totals:
                totals = [Message(*map(np.add, *pair)) for pair in zip(self.totals, totals, strict=True)]
            self.totals = totals or self.totals
            self.progress((len(self.profiles) + 500) / (len(self.settings) + 550))

    def _seen_between(self, warm: Fit, names: Iterable[str]) -> dict[str, tuple[bool, list[int]]]:
        """The verdicts of the earlier fit on these members' present rows."""
        names = [name for name in names if name in warm.counts and not self.profiles[name].as_before]
        calls = ((warm, shard) for shard in shards(self.spec, self.source, names))
        found = stream(self.executor, changes_under, calls)
        return {name: (False, rows) for changes in found for name, rows in changes.items()}

    def _before(self, name: str) -> Before:
        return before(self.earlier, name, self.source.counts[name], self.settings[name], self.is_warm)

    def _solos(self, knowledge: Knowledge) -> dict[str, Fit]:
        """The own fits of the largest flagged members, where those predict them better than the fleet's does."""
        counts = self.source.counts
        flagged = [name for name, profile in self.profiles.items() if profile.flag and counts[name] >= FEWEST_ROWS]
        names = sorted(flagged, key=lambda name: -counts[name])[:MOST_SOLOS]
        calls = (
            (knowledge, name, shard[name], _since_change(self.settings[name], self.profiles[name]), self.seed)
            for name, shard in zip(names, shards(self.spec, self.source, names, 1), strict=True)
        )
        return {name: solo for name, solo in zip(names, stream(self.executor, _solo, calls), strict=True) if solo}


def _sound_encoding(spec: FleetSpec, members: Sequence[Rows]) -> Encoding:
    """The encoding of those members whose readings are within reach."""
    encoding = find_encoding(spec, members)
    encoded = [Encoded.of(encoding, rows) for rows in members]
    reach = reach_of(encoded)
    sound = [rows for rows, own in zip(members, encoded, strict=True) if not out_of_reach(encoding, reach, own)]
    return find_encoding(spec, sound) if 0 < len(sound) < len(members) else encoding


def _solo(fleet: Knowledge, name: str, rows: Rows, settings: MemberSettings, seed: int) -> Fit | None:
    spec = rows.spec.with_model(sharing="none")
    with ThreadPoolExecutor(1) as thread:
        sharing = {name: settings.model_copy(update={"shares": True})}
        solo = fit_fleet(spec, InMemory({name: rows}), seed=seed, settings=sharing, executor=thread)
    latest, errors = rows[sort_out(rows, settings)[1]][-1024:], []
    for knowledge in solo.knowledge, fleet:
        outset = knowledge.outset
        missed = follow(outset, outset.newcomer, Encoded.of(outset.encoding, latest), watch=False).now.missed
        errors.append(missed * outset.encoding.spread[: len(spec.state)] + 1e-100)
    return solo if np.log(errors[0] / errors[1]).mean() < 0.1 else None


def _since_change(settings: MemberSettings, profile: Profile) -> MemberSettings:
    return settings.model_copy(update={"repaired_after": profile.changes[-1].row}) if profile.changes else settings


def _verdict(member: Remark | Profile) -> tuple[bool, list[int]]:
    return bool(member.flag), [change.row for change in member.changes]
