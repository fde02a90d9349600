import pytest

from fleetmodel import FleetModel
from tests.fleetmodel.fleets import SPEC, sleds


@pytest.fixture(scope="session")
def sled_model():
    return FleetModel.fit(SPEC, sleds())
