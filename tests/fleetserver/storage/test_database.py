import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fleetserver.errors import ConflictError, InvalidError, UnavailableError
from fleetserver.storage import backup, fleets, members, rows
from fleetserver.storage.appending import Upload, append
from fleetserver.storage.database import Database
from fleetserver.storage.tables import metadata
from tests.fleetserver.samples import rows_of


def test_the_migrations_make_the_schema(database):
    with database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_commit_waits_for_the_disk(database):
    with database.write() as db:
        query, durable = ("PRAGMA synchronous", 2) if db.dialect.name == "sqlite" else ("SHOW synchronous_commit", "on")
        assert db.exec_driver_sql(query).scalar() == durable


def test_a_newer_releases_database_is_left_alone(database, database_url):
    with database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ValueError, match="newer release"):
        Database(database_url)


def test_a_reader_has_one_view(database, fleet):
    with database.read() as reader:
        assert members.ids(reader, fleet) == {}
        with database.write() as db:
            members.add(db, fleet, ["cart"])
        assert members.ids(reader, fleet) == {}


def test_a_missing_database_is_named_without_its_password(postgres, tmp_path):
    with pytest.raises(UnavailableError, match="cannot be used") as raised:
        Database(f"postgresql://fleetgp:hunter2@/nothing?host={tmp_path}")
    assert "hunter2" not in str(raised.value)


def test_a_backup_restores_into_either_kind(database, fleet, tmp_path):
    with database.write() as db:
        (member,) = members.add(db, fleet, ["cart"]).values()
        append(db, [Upload(member, 0, rows_of(5), {}, "s")])
    backup.save(database, tmp_path / "backup")
    with pytest.raises(ConflictError):
        backup.restore(database, tmp_path / "backup")
    with database.write() as db:
        fleets.remove(db, fleet)
    backup.restore(database, tmp_path / "backup")
    with database.write() as db:
        assert rows.history(db, fleet.spec, member, 0, 0, 5).rows.state.tolist() == rows_of(5).state.tolist()
        assert append(db, [Upload(member, 0, rows_of(5), {}, "s")])[0].receipt.duplicates == 5
        assert members.add(db, fleet, ["next"])["next"] > member


@pytest.mark.parametrize("damage", ["text", "cut short", "another program's"])
def test_what_is_no_backup_is_refused(database, tmp_path, damage):
    path = tmp_path / "backup"
    if damage == "another program's":
        with closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE recipes (name TEXT)")
    else:
        backup.save(database, path)
        path.write_bytes(b"hello" if damage == "text" else path.read_bytes()[:20_000])
    with pytest.raises(InvalidError, match="backup"):
        backup.restore(database, path)
