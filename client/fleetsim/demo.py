"""The first paper's three cars as devices of a real server, once for each way of learning."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from fleetclient import Device, NotReadyError
from fleetclient.admin import Admin
from fleetmodel import FleetSpec, Transitions
from fleetsim.experiments.mountain_car import SPECS, Drive, drive
from fleetsim.experiments.report import Progress


def fleet_name(learning: str) -> str:
    return f"cars-{learning}"


def teach(
    admin: Admin, url: str, learning: str, rows: Mapping[str, Transitions], directory: Path, progress: Progress
) -> Drive:
    """Every car uploads its `rows`, the server learns, and the learner drives by the policy that it downloads."""
    fleet = fleet_name(learning)
    admin.put_fleet(FleetSpec.model_validate(SPECS[learning].model_dump() | {"name": fleet}))
    with ExitStack() as stack:
        devices = {}
        for car, given in rows.items():
            device = Device(url, fleet=fleet, member=car, token=admin.add_member(fleet, car), directory=directory / car)
            devices[car] = stack.enter_context(device)
            device.record(given.state, given.action, given.next_state)
        for device in devices.values():
            device.sync()
        admin.refit(fleet, wait=True, progress=progress)
        admin.plan(fleet, "learner")
        learner = devices["learner"]
        learner.sync()
        if not (learner.bundle and learner.bundle.policy):
            raise NotReadyError(f"the server has no policy for the learner of {fleet}")
        return Drive(learner.bundle.policy, drive(learner.act))
