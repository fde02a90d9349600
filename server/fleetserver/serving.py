"""The answers to a device's questions. A busy member is answered from memory.

Threads read the database and do long work. Short arithmetic runs on the event loop: numpy lets go of the interpreter's
lock at every step, and in a thread the handing over would cost as much as the work.
"""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from fleetclient import wire
from fleetclient.admin.messages import MemberOrder, MemberSummary, Page
from fleetmodel import MemberSettings, Rows
from fleetmodel.planning.planner import obstacle
from fleetmodel.prediction import Prediction
from fleetmodel.reading import MAX_ROLLOUT_STEPS
from fleetserver.catalog import Caller, Current
from fleetserver.errors import ConflictError, InvalidError, NoModelError, callers_fault, count_rows
from fleetserver.models import Models, Recipe
from fleetserver.standing import Served, Standing, measures
from fleetserver.storage import members, versions
from fleetserver.storage.database import Database
from fleetserver.storage.fleets import Fleet

T = TypeVar("T")

FRESH_SECONDS = 1.5
"""How long an answer may overlook rows that another process has stored. This process's own count at once."""
POLICY_WAIT = 5.0
"""How long `act` waits for a member's first policy."""
INLINE_ROWS = 16
"""A query of more rows would hold up the event loop, and goes to a thread."""
AT_ONCE = 4
"""How many members are read and made at a time."""


@dataclass(slots=True)
class _View:
    current: Current
    read_at: float
    used_at: float
    served: "asyncio.Future[Served]"


class Serving:
    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models
        self._threads = ThreadPoolExecutor(AT_ONCE, "serving")
        self._making, self._turn = asyncio.Semaphore(AT_ONCE), asyncio.Lock()
        self._computers = ThreadPoolExecutor(4, "computing")
        self._lines: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._views: dict[int, _View] = {}
        self._waiting: set[int] = set()

    async def predict(self, caller: Caller, query: wire.PredictQuery) -> wire.Predicted:
        rows = count_rows(query.state)
        served = await self.served(caller)

        def answer() -> wire.Predicted:
            with callers_fault():
                found = served.member.predictor.predict(query.state, query.action, query.context, query.past)
            return _predicted(found, served)

        return answer() if rows <= INLINE_ROWS else await self._compute(caller, answer)

    async def rollout(self, caller: Caller, query: wire.RolloutQuery) -> wire.Predicted:
        for given in (query.actions, query.context):
            count_rows(given, MAX_ROLLOUT_STEPS)
        served = await self.served(caller)
        with callers_fault():
            arguments = query.state, query.actions, query.context, query.past, query.steps, query.seed
            return _predicted(await self._compute(caller, partial(served.member.predictor.rollout, *arguments)), served)

    async def act(self, caller: Caller, query: wire.ActQuery) -> wire.Action:
        count_rows(query.state, wire.MAX_MPC_ROWS if caller.current.fleet.planner == "mpc" else wire.MAX_ACT_ROWS)
        count_rows(query.forecast)
        served = await self._planned(caller)

        def answer() -> wire.Action:
            policy, planned = served.policy, served.policy_info
            assert policy and planned
            with callers_fault():
                action = policy.act(query.state, query.context, query.past, query.forecast, query.goal)
            return wire.Action(action=action.tolist(), model_version=planned.model_version, revision=planned.revision)

        return await self._compute(caller, answer)

    async def latent(self, caller: Caller) -> wire.LatentInfo:
        served = await self.served(caller)
        mean, std = (part.tolist() for part in served.member.latent)
        return wire.LatentInfo(
            mean=mean, std=std, model_version=served.version.version, revision=served.member.revision
        )

    async def bundle(self, caller: Caller, known: str) -> tuple[str, bytes | None]:
        """The ETag, and the file unless that ETag is among those that the caller has `known`."""

        def read(db: Connection) -> tuple[str, Recipe | None]:
            standing = _standing(db, caller)
            self._note_need(standing)
            etag = standing.etag
            return etag, None if etag in known else self._models.recipe(db, standing, busy=False)

        async with self._making:
            etag, recipe = await self._read(read)
            return etag, await self._follow(recipe, lambda served: served.bundle().to_bytes()) if recipe else None

    def describe(self, db: Connection, fleet: Fleet, name: str) -> wire.MemberInfo:
        version, record = versions.current(db, fleet), members.named(db, fleet, name)
        self.forget(record.id)  # no later answer may be older than this one
        served = self._models.serve(db, Standing(fleet, version, record)) if version else None
        changes = served.changes if served else []
        return wire.MemberInfo.model_validate(
            {
                "member": record.name,
                "transitions": record.transitions,
                "model_version": fleet.version,
                "revision": served.member.revision if served else record.transitions,
                "mode": record.mode or fleet.spec.control.mode,
                "last_seen": record.last_seen,
                "flag": served.member.flag if served else None,
                "changed_at": changes[-1].time if changes else None,
                "changes": changes,
                "policy": served.policy_info if served else None,
                "plan_failure": served.plan_failure if served else record.failure,
                "has_token": record.token_hash is not None,
                "settings": MemberSettings.model_validate_json(record.settings or "{}"),
            }
        )

    def list_members(
        self, db: Connection, fleet: Fleet, order: MemberOrder, search: str, offset: int, limit: int
    ) -> Page[MemberSummary]:
        """As in `describe`, no policy counts while the version in service has not learned a measured reward."""
        page = members.page(db, fleet, order, search, offset, limit)
        if measures(fleet.spec) and (version := versions.current(db, fleet)):
            fit = self._models.fit(db, version)
            if cause := obstacle(fleet.spec, fit.member("newcomer", Rows.join(fit.spec)).predictor):
                for member in page.items:
                    member.policy_version = None
                    member.plan_failure = cause if measures(fit.spec) else member.plan_failure
        return page

    async def served(self, caller: Caller) -> Served:
        """Requests that arrive together share one reading."""
        view, now = self._views.get(caller.id), time.monotonic()
        if view is None or view.current is not caller.current or now - view.read_at > FRESH_SECONDS:
            view = self._views[caller.id] = _View(caller.current, now, now, asyncio.create_task(self._make(caller)))
        view.used_at = now
        try:
            return view.served.result() if view.served.done() else await asyncio.shield(view.served)
        except Exception:
            self.forget(caller.id)
            raise

    def forget(self, member_id: int | None = None) -> None:
        """This member has changed, or else any may have."""
        if member_id is None:
            self._views = {}
        else:
            self._views.pop(member_id, None)

    async def confirm(self) -> None:
        """Ask in one query which of the busy members are unchanged, so that none of their requests has to."""
        now, views = time.monotonic(), {}
        for member_id, view in self._views.copy().items():
            if now - view.used_at > FRESH_SECONDS:
                self.forget(member_id)
            elif now - view.read_at > FRESH_SECONDS / 4 and view.served.done() and not view.served.exception():
                views[member_id] = view
        marks = await self._read(lambda db: members.marks(db, list(views))) if views else {}
        for member_id, view in views.items():
            view.read_at = now if marks.get(member_id) == view.served.result().record.mark else -math.inf

    def take_waiting(self) -> list[int]:
        """The members that have asked for a policy in vain since the last call."""
        return [self._waiting.pop() for _ in range(len(self._waiting))]

    def close(self) -> None:
        self._threads.shutdown()
        self._computers.shutdown()

    async def _make(self, caller: Caller) -> Served:
        async with self._making:
            recipe = await self._read(lambda db: self._models.recipe(db, _standing(db, caller)))
            return await self._follow(recipe, lambda served: served)

    async def _follow(self, recipe: Recipe, use: Callable[[Served], T]) -> T:
        if recipe.quick:
            async with self._turn:  # one in each round of the event loop, so that posts get through in between
                await asyncio.sleep(0)
                return use(recipe.make())
        return await asyncio.get_running_loop().run_in_executor(self._threads, lambda: use(recipe.make()))

    async def _planned(self, caller: Caller) -> Served:
        give_up = time.monotonic() + POLICY_WAIT
        while True:
            served = await self.served(caller)
            self._note_need(served)
            if served.has_policy:
                return served
            if not served.fleet.planner:
                raise ConflictError(f"fleet {served.fleet.name!r} has no reward, and so no policy", wire.NO_POLICY)
            if served.plan_failure or time.monotonic() > give_up:
                cause = served.plan_failure or "it is being planned"
                raise ConflictError(f"{caller.name!r} has no policy yet: {cause}", wire.NO_POLICY)
            await asyncio.sleep(0.1)
            self.forget(caller.id)

    async def _compute(self, caller: Caller, task: Callable[[], T]) -> T:
        """A member's long queries run one at a time, so that it can only keep itself waiting."""
        async with self._lines.setdefault(caller.id, asyncio.Lock()):
            return await asyncio.get_running_loop().run_in_executor(self._computers, task)

    def _note_need(self, standing: Standing) -> None:
        if standing.lacks_policy and not standing.record.asked:
            self._waiting.add(standing.record.id)

    def _read(self, task: Callable[[Connection], T]) -> "asyncio.Future[T]":
        def run() -> T:
            with self._database.read() as db:
                return task(db)

        return asyncio.get_running_loop().run_in_executor(self._threads, run)


def _standing(db: Connection, caller: Caller) -> Standing:
    fleet, version = caller.current
    if version is None:
        raise NoModelError(fleet.name)
    return Standing(fleet, version, members.get(db, caller.id))


def _predicted(found: Prediction, served: Served) -> wire.Predicted:
    if not math.isfinite((found.high - found.low).sum()):
        raise InvalidError("the query's numbers are too large to predict from")
    return wire.Predicted(
        mean=found.mean.tolist(),
        std=found.std.tolist(),
        low=found.low.tolist(),
        high=found.high.tolist(),
        model_version=served.version.version,
        revision=served.member.revision,
    )
