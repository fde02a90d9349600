"""Tokens, of which only a hash is kept. They are long and random, so a fast hash is enough."""

import hashlib
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from fleetclient.admin.messages import EnrolmentTokenInfo, Page
from fleetserver.errors import NotFoundError
from fleetserver.storage.database import Now, count
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.tables import enrolment_tokens, fleets, members


class Holder(NamedTuple):
    """A member, as it was known while its fleet's `access` had this value."""

    id: int
    name: str
    fleet: str
    access: str


_HOLDERS = select(members.c.id, members.c.name, fleets.c.name, fleets.c.access).join_from(members, fleets)
_HOLDER = _HOLDERS.where(members.c.token_hash == bindparam("hash"))


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def holder(db: Connection, token_hash: str) -> Holder | None:
    row = db.execute(_HOLDER, {"hash": token_hash}).first()
    return None if row is None else Holder(*row)


def holders(db: Connection, fleet: str) -> dict[str, Holder]:
    """Every member of the fleet that has a token, by its hash."""
    query = _HOLDERS.add_columns(members.c.token_hash).where(fleets.c.name == fleet, members.c.token_hash.is_not(None))
    return {token_hash: Holder(*holder) for *holder, token_hash in db.execute(query).all()}


def enrols_into(db: Connection, token_hash: str) -> str | None:
    """The fleet of this enrolment token, unless it has expired."""
    query = select(fleets.c.name).join_from(enrolment_tokens, fleets)
    query = query.where(enrolment_tokens.c.token_hash == token_hash, enrolment_tokens.c.expires_at > Now())
    name: str | None = db.scalar(query)
    return name


def add_enrolment(db: Connection, fleet: Fleet, token_hash: str, seconds: float) -> EnrolmentTokenInfo:
    db.execute(delete(enrolment_tokens).where(enrolment_tokens.c.expires_at < Now()))
    values = {"fleet_id": fleet.id, "token_hash": token_hash, "created_at": Now(), "expires_at": Now() + seconds}
    row = db.execute(insert(enrolment_tokens).values(values).returning(enrolment_tokens)).mappings().one()
    return EnrolmentTokenInfo.model_validate(row)


def remove_enrolment(db: Connection, fleet: Fleet, token_id: int) -> None:
    query = delete(enrolment_tokens).where(enrolment_tokens.c.fleet_id == fleet.id, enrolment_tokens.c.id == token_id)
    if not db.execute(query).rowcount:
        raise NotFoundError(f"fleet {fleet.name!r} has no enrolment token {token_id}")


def enrolment_page(db: Connection, fleet: Fleet, offset: int, limit: int) -> Page[EnrolmentTokenInfo]:
    query = select(enrolment_tokens).where(
        enrolment_tokens.c.fleet_id == fleet.id, enrolment_tokens.c.expires_at > Now()
    )
    rows = db.execute(query.order_by(enrolment_tokens.c.id).offset(offset).limit(limit)).mappings()
    return Page(items=[EnrolmentTokenInfo.model_validate(row) for row in rows], total=count(db, query))
