"""The schema. Times are seconds since 1970 on the database's clock, and no id is ever used twice.

A transaction that locks both takes the fleet first, then its members in the order of their ids.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

metadata = MetaData()
Id = BigInteger().with_variant(Integer, "sqlite")


def _part_of(parent: str, **options: Any) -> Column[int]:
    return Column(f"{parent}_id", Id, ForeignKey(f"{parent}s.id", ondelete="CASCADE"), nullable=False, **options)


def _counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, default=0)


fleets = Table(
    "fleets",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("spec", Text, nullable=False),
    Column("access", Text, nullable=False),  # drawn anew whenever a token stops working, which tells the caches
    _counter("layout"),  # counts changes of the signals
    _counter("edition"),  # counts changes of what the model is asked to be
    _counter("deletions"),  # counts deleted members
    Column("version", BigInteger),  # the one in service
    _counter("last_version"),
    _counter("purged_before"),  # older versions knew a member that is now deleted
    Column("pinned", Boolean, nullable=False, default=False),
    Column("retention", Double),
    Column("refit_at", Double, nullable=False, default=0.0),
    _counter("refit_rows"),  # how many rows there were when the last refit began
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

members = Table(
    "members",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("fleet"),
    Column("name", Text, nullable=False),
    Column("token_hash", Text, unique=True),
    Column("may_enrol", Boolean, nullable=False, default=True),
    Column("mode", Text),
    Column("settings", Text),
    _counter("layout"),  # the fleet's, copied here so that the member's lock covers it
    _counter("transitions"),  # every row ever stored, and so the position of the next
    _counter("pinned_rows"),
    _counter("checked_rows"),
    Column("stream", Text),  # the stream that it last wrote, and the first number after all of its rows
    _counter("stream_end"),
    Column("latest_time", Double),
    Column("last_seen", Double),
    Column("flag", Text),
    Column("changed_at", Double),
    Column("checked_at", Double, nullable=False, default=0.0),
    UniqueConstraint("fleet_id", "name"),
    sqlite_autoincrement=True,
)

chunks = Table(
    "chunks",  # consecutive rows of one member, never changed once written
    metadata,
    _part_of("member", primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("stream", Text),
    Column("last", BigInteger),  # the number of its last row in that stream
    Column("earliest", Double),
    Column("latest", Double),
    Column("late", Boolean, nullable=False),  # imported after rows that happened later
    Column("received_at", Double, nullable=False),
    Column("acted", Text),
    Column("data", LargeBinary, nullable=False),  # `Rows.values` as little-endian doubles
    Index(
        "chunks_by_number",
        *("member_id", "stream", "last"),
        unique=True,
        sqlite_where=text("stream IS NOT NULL"),
        postgresql_where=text("stream IS NOT NULL"),
    ),
)

versions = Table(
    "versions",
    metadata,
    _part_of("fleet", primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("key", Text, nullable=False),  # random, and so unique even across restores
    _counter("edition"),
    _counter("deletions"),
    Column("since", Double, nullable=False),  # it leaves out the rows that were received before this time
    _counter("members"),
    _counter("transitions"),
    Column("seconds", Double, nullable=False),
    Column("held_back", Text),
    Column("created_at", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

policies = Table(
    "policies",
    metadata,
    _part_of("member", primary_key=True),
    Column("asked", Boolean, nullable=False, default=False),  # somebody is waiting for a policy
    _counter("wanted_rows"),  # an operator wants a plan on at least so many rows
    Column("tried_version", BigInteger),  # what the latest plan, good or failed, was made from
    Column("tried_aim", Text),
    _counter("tried_rows"),
    Column("tried_at", Double, nullable=False, default=0.0),
    Column("failure", Text),
    Column("model_version", BigInteger),  # the last good plan
    Column("revision", BigInteger),
    Column("aim", Text),
    Column("planned_at", Double),
    Column("data", LargeBinary),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("fleet"),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("progress", Double, nullable=False, default=0.0),
    Column("outcome", Text),
    Column("error", Text),
    Column("model_version", BigInteger),
    _counter("attempts"),
    Column("lease_until", Double, nullable=False, default=0.0),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index("jobs_by_status", "status", "kind", "fleet_id"),
    sqlite_autoincrement=True,
)

enrolment_tokens = Table(
    "enrolment_tokens",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("fleet"),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("expires_at", Double, nullable=False),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)
