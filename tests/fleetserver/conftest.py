import httpx
import pytest

from tests.fleetserver.samples import bearer, populate


@pytest.fixture(scope="session")
def http(server):
    """Plain HTTP, with the admin token unless a request brings its own."""
    with httpx.Client(base_url=server.url, headers=bearer(server.token), timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def new_fleet(admin, fleet_name):
    """Makes the test's own fleet on the shared server, and returns its tokens."""
    yield lambda **options: populate(admin, fleet_name, **options)
    if fleet_name in [fleet.fleet for fleet in admin.fleets()]:
        admin.delete_fleet(fleet_name)


@pytest.fixture(scope="session")
def carts(admin):
    """The tokens of the fitted fleet "carts", which no test changes."""
    return populate(admin, "carts")
