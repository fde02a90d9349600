"""The admin client's calls about members and their tokens."""

import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import RootModel

from fleetclient import wire
from fleetclient.admin import messages
from fleetclient.admin.messages import EnrolmentTokenInfo, MemberOrder, MemberSummary, Neighbour, Page
from fleetclient.admin.session import Session
from fleetclient.errors import RefusedError
from fleetclient.transport import route
from fleetclient.wire import MemberInfo

if TYPE_CHECKING:
    from fleetmodel.bundle import Bundle


class MemberCalls(Session):
    def add_member(self, fleet: str, member: str) -> str:
        """The token of a new member, or of one that has none."""
        body = {"member": member, "token": wire.new_token()}
        return self._call(wire.Credential, "POST", route("fleets", fleet, "members"), body, repeatable=True).token

    def member(self, fleet: str, member: str) -> MemberInfo:
        return self._call(MemberInfo, "GET", _path(fleet, member))

    def members(
        self, fleet: str, *, order: MemberOrder = "name", search: str = "", offset: int = 0, limit: int | None = None
    ) -> Iterator[MemberSummary]:
        return self._all(
            Page[MemberSummary], route("fleets", fleet, "members"), offset, limit, order=order, search=search
        )

    def update_member(self, fleet: str, member: str, **changes: Any) -> MemberInfo:
        """`changes` are any of `mode`, `shares`, `repaired_at` and `excluded`, as `messages.MemberUpdate` has them."""
        return self._call(MemberInfo, "PATCH", _path(fleet, member), changes)

    def delete_member(self, fleet: str, member: str) -> int | None:
        """The job that takes it out of the model, if it had rows."""
        return self._call(messages.Deleted, "DELETE", _path(fleet, member)).job

    def rotate_token(self, fleet: str, member: str) -> str:
        return self._call(wire.Credential, "POST", _path(fleet, member, "token"), repeatable=True).token

    def revoke_token(self, fleet: str, member: str, *, may_enrol: bool = False) -> None:
        self._send("DELETE", _path(fleet, member, "token"), may_enrol=may_enrol)

    def create_enrolment_token(self, fleet: str, hours: float = 24.0) -> messages.EnrolmentToken:
        return self._call(messages.EnrolmentToken, "POST", route("fleets", fleet, "enrolment-tokens"), {"hours": hours})

    def enrolment_tokens(self, fleet: str) -> Iterator[EnrolmentTokenInfo]:
        return self._all(Page[EnrolmentTokenInfo], route("fleets", fleet, "enrolment-tokens"))

    def revoke_enrolment_token(self, fleet: str, token_id: int) -> None:
        self._send("DELETE", route("fleets", fleet, "enrolment-tokens", token_id))

    def predict(
        self, fleet: str, member: str, state: Any, action: Any = None, context: Any = None, past: Any = None
    ) -> wire.Predicted:
        query = {"state": state, "action": action, "context": context, "past": past}
        return self._call(wire.Predicted, "POST", _path(fleet, member, "predict"), query, repeatable=True)

    def rollout(
        self,
        fleet: str,
        member: str,
        state: Any,
        actions: Any = None,
        context: Any = None,
        past: Any = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> wire.Predicted:
        query = {"state": state, "actions": actions, "context": context, "past": past, "steps": steps, "seed": seed}
        return self._call(wire.Predicted, "POST", _path(fleet, member, "rollout"), query, repeatable=True)

    def act(
        self,
        fleet: str,
        member: str,
        state: Any,
        context: Any = None,
        past: Any = None,
        forecast: Any = None,
        goal: Mapping[str, float] | None = None,
    ) -> wire.Action:
        query = {"state": state, "context": context, "past": past, "forecast": forecast, "goal": goal}
        return self._call(wire.Action, "POST", _path(fleet, member, "act"), query, repeatable=True)

    def bundle(self, fleet: str, member: str) -> "Bundle":
        from fleetmodel.bundle import Bundle  # the planners are loaded only by those who need them

        return Bundle.from_bytes(self._send("GET", _path(fleet, member, "bundle")).content)

    def latent(self, fleet: str, member: str) -> wire.LatentInfo:
        return self._call(wire.LatentInfo, "GET", _path(fleet, member, "latent"))

    def neighbours(self, fleet: str, member: str, count: int = 10) -> list[Neighbour]:
        return self._call(RootModel[list[Neighbour]], "GET", _path(fleet, member, "neighbours"), count=count).root

    def plan(self, fleet: str, member: str, timeout: float = 60.0) -> MemberInfo:
        """Returns once the member's policy is planned on the version in service and on all of its rows so far."""
        first = info = self._call(MemberInfo, "POST", _path(fleet, member, "plan"), repeatable=True)
        began = time.monotonic()
        while not _is_planned(info, first):
            if info.plan_failure:
                raise RefusedError(f"the plan for {member!r} has failed: {info.plan_failure}", 409)
            if (waited := time.monotonic() - began) > timeout:
                raise TimeoutError(f"{member!r} has no new policy after {timeout:g} s")
            time.sleep(min(0.02 + waited / 10, 1.0))
            info = self.member(fleet, member)
        return info


def _is_planned(info: MemberInfo, first: MemberInfo) -> bool:
    if info.policy is None or info.policy.outdated or info.policy.model_version != info.model_version:
        return False
    return info.model_version != first.model_version or info.policy.revision >= first.revision


def _path(fleet: str, member: str, *rest: str) -> str:
    return route("fleets", fleet, "members", member, *rest)
