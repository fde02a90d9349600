import numpy as np
import pytest

from fleetclient import RefusedError
from fleetsim.simulation import Scenario, Simulation
from fleetsim.site import Site, invite
from tests.fleetclient.conftest import eventually


@pytest.fixture
def simulate(server, admin, fleet_name, tmp_path):
    def simulate(scenario):
        site = Site(server.url, fleet_name, tmp_path, invite(admin, scenario.spec(fleet_name)))
        return Simulation(scenario, site, luck=0)

    return simulate


def test_members_wear_out_go_offline_and_join_late(simulate, admin, fleet_name):
    scenario = Scenario("pendulum", members=3, worn=1, offline=1, late=1, after=5)
    with simulate(scenario) as simulation:
        news = list(simulation.run(np.inf, steps=10))
        assert news == [[]] * 5 + [["sim-1 wears out", "sim-2 goes offline", "sim-3 joins"]] + [[]] * 4
        assert simulation.machines["sim-1"].plant.mass == pytest.approx(1.3 * scenario.draw("sim-1").mass)
        offline = simulation.machines["sim-2"].device
        eventually(lambda: "network is down" in str(offline.error))
        assert offline.pending >= 5
        assert simulation.step() == ["sim-2 is back online"]
    assert [member.transitions for member in admin.members(fleet_name)] == [11, 11, 6]


def test_the_loop_closes_and_the_machines_do_better_than_by_habit(simulate, admin, fleet_name):
    with simulate(Scenario("cart-pole", members=2)) as simulation:
        list(simulation.run(np.inf, steps=200))
        devices = [machine.device for machine in simulation.machines.values()]
        for device in devices:
            device.sync()
        admin.refit(fleet_name)
        for device in devices:
            device.sync()
        list(simulation.run(np.inf, steps=300))
    for name, machine in simulation.machines.items():
        assert machine.policy_steps > 50
        done = admin.rows(fleet_name, name).done
        assert sum(done[200:]) < sum(done[:100])  # the pole falls less often


def test_a_refusal_ends_the_simulation(server, fleet_name, tmp_path):
    simulation = Simulation(Scenario("gates", members=1), Site(server.url, fleet_name, tmp_path, "wrong"))
    with simulation, pytest.raises(RefusedError, match="cannot enrol"):
        list(simulation.run(100, steps=6000))
