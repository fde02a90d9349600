"""The one object that a machine's program needs."""

import threading
import time as clock
from os import PathLike
from pathlib import Path
from typing import Any, Self

import httpx

from fleetclient.background import Background
from fleetclient.decision import Decision, Fallback, decide
from fleetclient.directory import Directory
from fleetclient.errors import DirectoryError, NotReadyError
from fleetclient.exchange import Exchange
from fleetclient.history import Past, Recent
from fleetclient.queue import Rejected
from fleetclient.records import Record, read_records, read_rows
from fleetclient.transport import Transport, clean_token
from fleetclient.wire import Row
from fleetmodel import FleetSpec, Transitions
from fleetmodel.arrays import Array
from fleetmodel.bundle import Bundle
from fleetmodel.prediction import Prediction, Predictor
from fleetmodel.reading import Faults, raise_first, read_signals


class Device:
    """One member of a fleet. It records to disk and predicts and acts from a cached bundle; only `sync` waits.

    Give the member's `token`, or an `enrolment_token` with which it gets one on first contact. The `directory` belongs
    to this member and this process. At most `max_pending` rows wait in it. In the background, rows are sent every
    `send_every` seconds, and a newer bundle is looked for at least every `poll_every`. `ca` is a PEM file with a
    private certificate authority, and `transport` replaces httpx's own.
    """

    def __init__(
        self,
        url: str,
        *,
        fleet: str,
        member: str,
        token: str | None = None,
        enrolment_token: str | None = None,
        directory: str | PathLike[str] = "fleet-state",
        max_pending: int = 1_000_000,
        send_every: float = 1.0,
        poll_every: float = 30.0,
        ca: str | PathLike[str] | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if fleet in ("", None) or member in ("", None):
            raise ValueError("the fleet and the member each need a name")
        if not (max_pending > 0 and 0 < send_every < 1e9 and 0 < poll_every < 1e9):
            raise ValueError("max_pending, send_every and poll_every must be positive and finite")
        enrolment_token = clean_token(enrolment_token) if enrolment_token and not token else None
        connection = Transport(url, token or None, ca=ca, transport=transport, patience=0)
        self.fleet, self.member = fleet, str(member)
        self._directory = Directory(Path(directory).expanduser(), self.fleet, self.member, max_pending)
        connection.token = token or self._directory.identity.token
        if not (connection.token or enrolment_token):
            self._directory.close()
            raise ValueError(f"{member!r} needs a token or an enrolment_token")
        self._recent = Recent()
        self._decided: tuple[tuple[Row, Decision], ...] = ()
        self._recording = threading.Lock()
        self._background = Background(Exchange(connection, self._directory, enrolment_token), send_every, poll_every)

    def act(
        self,
        state: Any,
        context: Any = None,
        *,
        fallback: Fallback | None = None,
        forecast: Any = None,
        goal: Any = None,
    ) -> Array:
        """The action of `decide`."""
        return self.decide(state, context, fallback=fallback, forecast=forecast, goal=goal).action

    def decide(
        self,
        state: Any,
        context: Any = None,
        *,
        fallback: Fallback | None = None,
        forecast: Any = None,
        goal: Any = None,
    ) -> Decision:
        """What to do in `state`. Its `record` tells the server who acted, and why.

        `fallback(state, context)` acts while there is no policy, in shadow mode, and far outside what the model has
        seen. Without one the policy acts. `mpc` takes a `forecast` of the next steps' context, and its own `goal`.
        """
        spec, bundle = self.spec, self.bundle
        faults: Faults = {}
        states = read_rows("state", state, spec.state if spec else None, faults)
        if spec:
            read_signals("context", context, spec.context, faults, len(states))
        raise_first(faults)
        past = self._past(bundle.predictor, state) if bundle else None
        decision = decide(spec, bundle, fallback, state, context, past, forecast=forecast, goal=goal)
        if decision.action.ndim == 1:
            self._decided = (*self._decided[-1:], (states[0], decision))
        return decision

    def record(
        self,
        state: Any,
        action: Any = None,
        next_state: Any = None,
        *,
        context: Any = None,
        reward: Any = None,
        done: Any = None,
        time: Any = None,
    ) -> None:
        """Queue one transition, or a batch of them. It is on disk when this returns.

        A bad row is a `ValueError`, raised once the good rows of its batch are recorded. After a `DirectoryError`,
        such as a full queue or disk, none is.
        """
        if next_state is None:
            raise ValueError("next_state is missing")
        given = Transitions(
            state=state, action=action, next_state=next_state, context=context, reward=reward, done=done, time=time
        )
        with self._recording:
            try:
                records, faults = read_records(self.spec, given)
                if len(records) == 1 and not faults:
                    records = [self._annotated(records[0])]
                if records and not self._recent.records:
                    records[0] = records[0]._replace(fresh=True)
                self._directory.queue.append(records)
            except (DirectoryError, ValueError):
                self.reset()
                raise
            self._recent.add(records)
            if len(records) + len(faults) - 1 in faults:
                self.reset()
        if faults:
            others = f" ({len(faults)} of its rows refused, {len(records)} recorded)" if records else ""
            raise ValueError(f"row {min(faults)}: {faults[min(faults)]}{others}")

    def reset(self) -> None:
        """Begin a new episode: forget the recent steps."""
        self._recent = Recent()

    def predict(self, state: Any, action: Any = None, context: Any = None, past: Any = None) -> Prediction:
        """The next measured state. The recent steps are the `past` of a single state that follows them."""
        predictor = self._predictor()
        return predictor.predict(state, action, context, self._past(predictor, state) if past is None else past)

    def rollout(
        self,
        state: Any,
        actions: Any = None,
        context: Any = None,
        past: Any = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> Prediction:
        """The states after each of several steps, with a row of `actions` and of `context` for each."""
        predictor = self._predictor()
        past = self._past(predictor, state) if past is None else past
        return predictor.rollout(state, actions, context, past, steps=steps, seed=seed)

    def sync(self, timeout: float = 30.0) -> None:
        """Send all that waits and fetch the newest bundle, if the fleet has a model, or raise within `timeout`."""
        self._background.sync(timeout)

    def close(self, timeout: float = 2.0) -> None:
        """Try for `timeout` seconds to send what waits. The rest stays on disk for the next opening."""
        self._background.close(timeout)
        self._directory.close()

    @property
    def pending(self) -> int:
        """How many rows the server has not yet acknowledged."""
        return len(self._directory.queue)

    @property
    def rejected(self) -> list[Rejected]:
        """The rows that the server refused for good, each with its reason."""
        return self._directory.queue.rejected()

    @property
    def error(self) -> Exception | None:
        """Why the latest attempt to send or fetch failed, if it did."""
        return self._background.error

    @property
    def spec(self) -> FleetSpec | None:
        """The fleet's spec, from the first contact on."""
        return self._directory.spec

    @property
    def bundle(self) -> Bundle | None:
        """The predictor and policy in service, with their `model_version`, `revision` and `mode`."""
        return self._directory.bundle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _predictor(self) -> Predictor:
        if (bundle := self.bundle) is None:
            raise NotReadyError("this device has no model yet: sync() once the fleet has been fitted")
        return bundle.predictor

    def _past(self, predictor: Predictor, state: Any) -> Past | None:
        faults: Faults = {}
        states, single = read_signals("state", state, predictor.spec.state, faults)
        return self._recent.before(predictor.spec, states[0].tolist()) if single else None

    def _annotated(self, record: Record) -> Record:
        """A single row is the step that has just ended, so the device knows its time and who chose its action."""
        if record.time is None:
            step = self.spec.step if self.spec else None
            record = record._replace(time=clock.time() - (step or 0.0), stamped=True)
        for index, (state, decision) in reversed(list(enumerate(self._decided))):
            if state == record.state:  # a loop may decide on the next step before it records this one
                self._decided = self._decided[index + 1 :]
                return record._replace(acted=decision.acted())
        return record
