"""Enrolling, changing and deleting a member."""

from sqlalchemy import Connection

from fleetclient.admin.messages import MemberUpdate
from fleetclient.wire import NO_POLICY, Credential, Enrolment, new_token
from fleetmodel import MemberSettings
from fleetserver.errors import ConflictError
from fleetserver.operations.fleets import outdate
from fleetserver.standing import Standing
from fleetserver.storage import fleets, jobs, members, policies, tokens, versions
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.members import MemberRecord


def locked(db: Connection, fleet: str, member: str) -> tuple[Fleet, MemberRecord]:
    found = fleets.get(db, fleet, lock=True)
    return found, members.named(db, found, member)


def enrol(db: Connection, fleet: Fleet, enrolment: Enrolment, *, by_admin: bool) -> Credential:
    """Give a token to a new member, or to one that has none, as after an import. Safe to repeat with one token."""
    name, token = enrolment.member, enrolment.token or new_token()
    member, token_hash = members.find(db, fleet, name), tokens.digest(token)
    if member is None or member.token_hash != token_hash:
        if member and member.token_hash:
            raise ConflictError(f"member {name!r} already has a token. An operator can rotate or revoke it")
        if member and not (member.may_enrol or by_admin):
            raise ConflictError(f"the token of member {name!r} was revoked, and it may not enrol again")
        if tokens.holder(db, token_hash) or tokens.enrols_into(db, token_hash):
            raise ConflictError("this token is in use: draw a new one")
        members.change(db, members.add(db, fleet, [name])[name], token_hash=token_hash)
    return Credential(member=name, token=token)


def rotate_token(db: Connection, fleet: Fleet, member: MemberRecord) -> Credential:
    token = new_token()
    members.change(db, member.id, token_hash=tokens.digest(token))
    fleets.change(db, fleet, access=fleets.stamp())
    return Credential(member=member.name, token=token)


def revoke_token(db: Connection, fleet: Fleet, member: MemberRecord, *, may_enrol: bool) -> None:
    members.change(db, member.id, token_hash=None, may_enrol=may_enrol)
    fleets.change(db, fleet, access=fleets.stamp())


def update(db: Connection, fleet: Fleet, member: MemberRecord, wish: MemberUpdate) -> None:
    """A repair "now" goes by row count and not by time, since the device's clock may be wrong."""
    given = wish.model_dump(exclude_unset=True)
    if "mode" in given:
        members.change(db, member.id, mode=given.pop("mode"))
    if "repaired_at" in given:
        now = wish.repaired_at == "now"
        given |= {"repaired_at": None if now else wish.repaired_at, "repaired_after": member.transitions if now else 0}
    old = MemberSettings.model_validate_json(member.settings or "{}")
    new = MemberSettings.model_validate(old.model_dump() | given)
    if new != old:
        members.change(db, member.id, settings=new.model_dump_json())
        outdate(db, fleet, "a member's settings have changed")


def demand_policy(db: Connection, fleet: Fleet, member: MemberRecord) -> None:
    if fleet.planner is None:
        raise ConflictError(f"fleet {fleet.name!r} has no reward, and so no policy", NO_POLICY)
    standing = Standing(fleet, versions.in_service(db, fleet), member)
    if fleet.stores_policies:
        policies.demand(db, member, standing.rows)


def delete(db: Connection, fleet: Fleet, member: MemberRecord) -> int | None:
    """Its rows and token go at once. Returns the cold refit that takes it out of the model, if it had rows."""
    members.lock_all(db, fleet)
    had_rows = members.get(db, member.id).transitions > 0
    members.remove(db, member.id)
    fleets.change(
        db,
        fleet,
        access=fleets.stamp(),
        deletions=fleet.deletions + had_rows,
        refit_rows=0 if had_rows else fleet.refit_rows,
    )
    return jobs.enqueue(db, fleet, "refit", "a member was deleted") if had_rows else None
