import time
from contextlib import ExitStack

import numpy as np
import pytest

from fleetclient import Device
from fleetmodel import FleetSpec
from fleetsim.plants import MountainCar


def eventually(condition):
    """The first true value of `condition`."""
    give_up = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < give_up, "it did not happen in time"
        time.sleep(0.02)
    return value


def named(spec, name, **changes):
    return FleetSpec.model_validate(spec.model_dump() | {"name": name} | changes)


@pytest.fixture
def tank(admin, fleet_name):
    """The name of an empty fleet with a context signal and two steps of history."""
    spec = FleetSpec(name=fleet_name, state=["level", "flow"], action=["valve"], context=["rain"], model={"history": 2})
    admin.put_fleet(spec)
    return fleet_name


@pytest.fixture(scope="session")
def cars(server):
    """The name of a fitted fleet of mountain cars, in shadow mode."""
    with server.admin() as admin:
        admin.put_fleet(named(MountainCar.spec, "sdk-cars"))
        admin.add_member("sdk-cars", "teacher")
        admin.send("sdk-cars", "teacher", MountainCar().sample(300, np.random.default_rng(0), noise=0.01))
        admin.refit("sdk-cars")
    return "sdk-cars"


@pytest.fixture
def connect(server, admin, tmp_path):
    """Opens a device of a member that it adds if need be. The device is closed at the end of the test."""
    tokens = {}
    with ExitStack() as stack:

        def connect(fleet, member="one", **options):
            if "enrolment_token" not in options and "token" not in options:
                options["token"] = tokens[member] = tokens.get(member) or admin.add_member(fleet, member)
            options.setdefault("directory", tmp_path / "device")
            return stack.enter_context(Device(options.pop("url", server.url), fleet=fleet, member=member, **options))

        yield connect


@pytest.fixture
def car(cars, admin, connect, fleet_name):
    """Opens the device of a newcomer among the `cars`, which has its policy."""

    def car(**options):
        device = connect(cars, fleet_name, **options)
        if not (device.bundle and device.bundle.policy) and getattr(options.get("transport"), "up", True):
            admin.plan(cars, fleet_name)
            device.sync()
        return device

    return car
