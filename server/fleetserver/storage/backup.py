"""A backup is a SQLite database with the service's own schema, so it restores into either kind of database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, func, insert, select, text, update

from fleetserver.errors import ConflictError, InvalidError, UnavailableError
from fleetserver.storage.database import Database
from fleetserver.storage.fleets import stamp
from fleetserver.storage.tables import fleets, jobs, metadata, versions

SQLITE_HEADER = b"SQLite format 3\0"


def save(database: Database, path: Path) -> None:
    """Copy one consistent view of `database` into a new file, while the service goes on."""
    with closing(Database(path)) as copy, database.read() as source, copy.write() as target:
        _copy(source, target)


def restore(database: Database, path: Path) -> None:
    """Fill a `database` that has no fleets from a backup: all of it, or nothing."""
    with closing(_open(path)) as copy, copy.read() as source, database.write() as target:
        if target.scalar(select(func.count()).select_from(fleets)):
            raise ConflictError("a backup is restored only into a service without fleets")
        _copy(source, target)
        target.execute(update(fleets).values(access=stamp()))  # nothing that a process has cached is valid now
        target.execute(update(versions).values(key=func.substr(versions.c.key, 1, 16).concat(stamp())))
        target.execute(update(jobs).values(lease_until=0.0))
        if target.dialect.name == "postgresql":
            for name in (table.name for table in metadata.sorted_tables if "id" in table.c):
                target.execute(text(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}"))


def _open(path: Path) -> Database:
    with path.open("rb") as file:
        if file.read(len(SQLITE_HEADER)) != SQLITE_HEADER:
            raise InvalidError("this is not a fleetgp backup")
    try:
        with closing(sqlite3.connect(path)) as bare:
            bare.execute("SELECT * FROM alembic_version, chunks LIMIT 0")  # or it would be given an empty schema
        copy = Database(path)
        with copy.read() as db:
            verdict = db.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except (sqlite3.Error, UnavailableError, ValueError) as error:
        raise InvalidError(f"the backup is unreadable: {error}") from None
    if verdict != "ok":
        copy.close()
        raise InvalidError(f"the backup is damaged: {verdict}")
    return copy


def _copy(source: Connection, target: Connection) -> None:
    for table in metadata.sorted_tables:
        at_once = 1 if table is versions else 256
        for rows in source.execute(select(table).execution_options(yield_per=at_once)).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
