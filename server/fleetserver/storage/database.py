"""Connections and transactions, and all that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Double, Engine, Select, create_engine, event, exc, func, make_url, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from fleetmodel.extras import needs_extra
from fleetserver.errors import UnavailableError

CONNECTIONS = 16
MIGRATION_LOCK = 0x666C6565746770


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, which all processes share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def now(db: Connection) -> float:
    return db.execute(select(Now())).scalar_one()


def count(db: Connection, query: Select[*tuple[Any, ...]]) -> int:
    return db.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()


class Database:
    """A SQLite file or a PostgreSQL database, brought up to this release's schema."""

    def __init__(self, where: str | Path) -> None:
        url = _url(where)
        self._sqlite = url.get_backend_name() == "sqlite"
        if self._sqlite:  # a connection drops its cached pages whenever another has written, so one does all writing
            self._writer, self._reader = _open_sqlite(url), _open_sqlite(url)
        else:
            self._writer = _open_postgresql(url)
            self._reader = self._writer.execution_options(isolation_level="REPEATABLE READ")
        self._turn: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view."""
        with _reachable(), self._reader.begin() as db:
            if self._sqlite:
                db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._turn, _reachable(), self._writer.begin() as db:  # SQLite itself would make writers poll
            if self._sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", f"{__package__}:migrations")
        with self.write() as db:
            if not self._sqlite:
                db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config.attributes["connection"] = db
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ValueError(f"the database was made by another program or a newer release: {error}") from None


@contextmanager
def _reachable() -> Iterator[None]:
    """Tell a database that is down, full or damaged from a mistake in our SQL."""
    try:
        yield
    except exc.TimeoutError as error:
        raise UnavailableError("the database is too busy") from error
    except exc.DBAPIError as error:
        if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError):
            raise
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError(f"the database cannot be used: {cause}") from error


def _url(where: str | Path) -> URL:
    if isinstance(where, Path):
        return URL.create("sqlite", database=str(where))
    if not where.startswith(("sqlite:///", "postgres://", "postgresql://", "postgresql+psycopg://")):
        raise ValueError("the database URL must start with postgresql:// or sqlite:///")
    url = make_url(where)
    if url.drivername == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError("the database URL must name a file")
    return url if url.drivername == "sqlite" else url.set(drivername="postgresql+psycopg")


def _open_sqlite(url: URL) -> Engine:
    options = {"isolation_level": None, "timeout": 30}
    engine = create_engine(url, connect_args=options, pool_size=CONNECTIONS, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864"
        )

    return engine


def _open_postgresql(url: URL) -> Engine:
    options = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "tcp_user_timeout": 30_000,
        **url.query,
        "client_encoding": "utf8",
    }
    with needs_extra("postgres", "PostgreSQL"):
        engine = create_engine(url, connect_args=options, pool_size=CONNECTIONS, max_overflow=4, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")  # a frozen process gives up its locks
        connection.commit()

    return engine
