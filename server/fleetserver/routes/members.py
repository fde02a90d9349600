"""Members and tokens."""

from typing import Annotated

from fastapi import Path, Query, Request
from pydantic import Field

from fleetclient import wire
from fleetclient.admin import messages
from fleetclient.admin.messages import Page
from fleetserver.errors import ConflictError
from fleetserver.operations import members as operations
from fleetserver.routes import guard
from fleetserver.routes.guard import FLEET, MEMBER, Paging, ThePage, TheService
from fleetserver.storage import fleets, tokens

enrolment = guard.router(guard.EnrolmentRoute, "devices")
router = guard.router(guard.AdminRoute, "members")


class MemberSearch(Paging):
    order: messages.MemberOrder = Field(default="name", description="`attention` puts the flagged and changed first")
    search: str = Field(default="", max_length=128, pattern=r"^[^\x00]*$", description="A part of the name")


@enrolment.post(FLEET + "/members")
def enrol(service: TheService, request: Request, fleet: str, given: wire.Enrolment) -> wire.Credential:
    """Give a member its token. For the admin, or with an enrolment token."""
    if given.token and service.access.is_reserved(given.token):
        raise ConflictError("this token is in use: draw a new one")
    with service.database.write() as db:
        return operations.enrol(db, fleets.get(db, fleet, lock=True), given, by_admin=request.state.by_admin)


@router.get(FLEET + "/members")
def list_members(
    service: TheService, fleet: str, search: Annotated[MemberSearch, Query()]
) -> Page[messages.MemberSummary]:
    with service.read() as db:
        return service.serving.list_members(db, fleets.get(db, fleet), **search.model_dump())


@router.patch(MEMBER)
def update_member(service: TheService, fleet: str, member: str, wish: messages.MemberUpdate) -> wire.MemberInfo:
    """Set its mode, stop it from sharing, declare a repair, or exclude spans of time."""
    with service.write() as db:
        operations.update(db, *operations.locked(db, fleet, member), wish)
    return service.describe(fleet, member)


@router.delete(MEMBER)
def delete_member(service: TheService, fleet: str, member: str) -> messages.Deleted:
    """Remove its rows and token now, and queue a cold refit that purges every version which knew it."""
    with service.write() as db:
        return messages.Deleted(job=operations.delete(db, *operations.locked(db, fleet, member)))


@router.post(MEMBER + "/plan", status_code=202)
def plan_member(service: TheService, fleet: str, member: str) -> wire.MemberInfo:
    """Have its policy planned on all of its rows, ahead of the others. The answer shows the policy so far."""
    with service.write() as db:
        operations.demand_policy(db, *operations.locked(db, fleet, member))
    return service.describe(fleet, member)


@router.post(MEMBER + "/token")
def rotate_token(service: TheService, fleet: str, member: str) -> wire.Credential:
    """A new token, in place of the old one."""
    with service.write() as db:
        return operations.rotate_token(db, *operations.locked(db, fleet, member))


@router.delete(MEMBER + "/token", status_code=204)
def revoke_token(service: TheService, fleet: str, member: str, may_enrol: bool = False) -> None:
    """With `may_enrol`, a device with an enrolment token can take the name again, as after a wiped disk."""
    with service.write() as db:
        operations.revoke_token(db, *operations.locked(db, fleet, member), may_enrol=may_enrol)


@router.post(FLEET + "/enrolment-tokens")
def create_enrolment_token(
    service: TheService, fleet: str, wish: messages.EnrolmentTokenRequest
) -> messages.EnrolmentToken:
    """A token with which any number of devices can join until it expires. It is shown only here."""
    token = wire.new_token()
    with service.write() as db:
        info = tokens.add_enrolment(db, fleets.get(db, fleet, lock=True), tokens.digest(token), wish.hours * 3600)
    return messages.EnrolmentToken(**info.model_dump(), token=token)


@router.get(FLEET + "/enrolment-tokens")
def list_enrolment_tokens(service: TheService, fleet: str, page: ThePage) -> Page[messages.EnrolmentTokenInfo]:
    with service.read() as db:
        return tokens.enrolment_page(db, fleets.get(db, fleet), page.offset, page.limit)


@router.delete(FLEET + "/enrolment-tokens/{id}", status_code=204)
def revoke_enrolment_token(service: TheService, fleet: str, id: Annotated[int, Path(ge=0, lt=2**63)]) -> None:
    with service.write() as db:
        tokens.remove_enrolment(db, fleets.get(db, fleet), id)
