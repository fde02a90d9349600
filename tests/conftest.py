"""Real servers and databases for the tests."""

import os
import uuid
from contextlib import ExitStack, closing
from importlib.util import find_spec

import pytest

from fleetserver.process import ServerProcess
from tests.postgres import Postgres, programs


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by many tests, each with a fleet of its own. It fits only when it is asked to."""
    with ServerProcess(tmp_path_factory.mktemp("server"), auto_refit=False, workers=2) as process:
        yield process


@pytest.fixture(scope="session")
def admin(server):
    with server.admin() as client:
        yield client


@pytest.fixture
def fleet_name():
    return f"fleet-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts a private server with these settings, which is stopped when the test ends."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            ServerProcess(**{"data_dir": tmp_path_factory.mktemp("server"), "workers": 1, **settings})
        )


@pytest.fixture(scope="session")
def postgres():
    require(programs() and find_spec("psycopg"), 'PostgreSQL\'s server and the "postgres" extra')
    with closing(Postgres()) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_database(postgres):
    """One for all tests: a database is 300 files, and deleting dozens of them takes many seconds."""
    return postgres.new_database()


@pytest.fixture
def postgres_url(shared_database):
    """An empty PostgreSQL database."""
    import psycopg

    with psycopg.connect(shared_database) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return shared_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres_url")


def require(present, what):
    """Skip the test without `what`, except in CI, where nothing may be skipped."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")
