from contextlib import closing

import pytest

from fleetserver.storage import fleets
from fleetserver.storage.database import Database
from tests.fleetserver.samples import GOAL, spec_of


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        yield opened


@pytest.fixture
def fleet(database):
    with database.write() as db:
        fleets.add(db, spec_of("carts", reward=GOAL))
        return fleets.get(db, "carts")
