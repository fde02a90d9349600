"""`fleetgp simulate`: a fleet of simulated devices against a server. It runs in the device install."""

import argparse
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from fleetcli.commands import Commands
from fleetcli.connection import add_options, connect
from fleetcli.terminal import add_json_option, counted, note, show
from fleetcli.watching import watch

if TYPE_CHECKING:
    from fleetmodel import FleetSpec
    from fleetsim.simulation import Scenario
    from fleetsim.site import Site


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "simulate",
        help="run a simulated fleet against a server",
        description="Simulated machines act, record and improve through the device SDK, until Ctrl-C or --steps.",
    )
    parser.add_argument("plant", help="mountain-car, gates, pendulum, cart-pole, wind-farm, homes, or gym:ID")
    parser.add_argument("--members", type=int, default=10, metavar="N", help="how many machines (default: 10)")
    parser.add_argument("--steps", type=int, metavar="N", help="stop after so many steps of each")
    parser.add_argument("--rate", type=float, default=10, help="steps a second, or inf (default: 10)")
    parser.add_argument("--fleet", help="the fleet, which is created if need be (default: the plant's name)")
    parser.add_argument("--shadow", action="store_true", help="create the fleet in shadow mode")
    parser.add_argument("--prefix", default="sim", help="members are named PREFIX-1, PREFIX-2, ... (default: sim)")
    parser.add_argument("--seed", type=int, default=0, help="draws each machine's hidden parameters (default: 0)")
    parser.add_argument("--directory", type=Path, help="where the devices keep their files (default: a temporary one)")
    events = parser.add_argument_group("events")
    events.add_argument("--late", type=int, default=0, metavar="N", help="so many members join late")
    events.add_argument("--worn", type=int, default=0, metavar="N", help="so many wear out by 30%%")
    events.add_argument("--offline", type=int, default=0, metavar="N", help="so many go offline for a while")
    events.add_argument("--after", type=int, default=300, metavar="N", help="the step of these events (default: 300)")
    apart = parser.add_argument_group("devices that do not hold the admin token").add_mutually_exclusive_group()
    apart.add_argument("--invite", type=Path, metavar="FILE", help="only create the fleet and save an enrolment token")
    apart.add_argument("--invitation", type=Path, metavar="FILE", help="enrol with that token; needs --directory")
    add_options(parser)
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from fleetsim.simulation import Scenario, Simulation

    if not arguments.rate > 0 or (arguments.steps is not None and arguments.steps < 1):
        raise ValueError("--rate and --steps must be positive")
    if arguments.invitation and not arguments.directory:
        raise ValueError("--invitation needs a --directory, in which the members keep their tokens")
    options = ("plant", "members", "late", "worn", "offline", "after", "prefix", "seed")
    scenario = Scenario(**{option: getattr(arguments, option) for option in options})
    spec = scenario.spec(arguments.fleet, arguments.shadow)
    if arguments.invite:
        _invite(arguments, spec)
        return
    with tempfile.TemporaryDirectory(prefix="fleetgp-") as scratch:
        site = _site(arguments, scenario, spec, arguments.directory or Path(scratch))
        note(f"{counted(scenario.members, 'member')} of fleet {spec.name} at {site.url}. Ctrl-C ends the simulation.")
        with Simulation(scenario, site) as simulation:
            watch(simulation, arguments.rate, arguments.steps)
    results = [
        {
            "member": name,
            "steps": machine.steps,
            "by_policy": machine.policy_steps,
            "first_return": machine.first_return,
            "last_return": machine.last_return,
            "unsent": machine.device.pending,
        }
        for name, machine in simulation.machines.items()
    ]
    show(arguments, results)


def _invite(arguments: argparse.Namespace, spec: "FleetSpec") -> None:
    from fleetclient.directory import write_whole
    from fleetsim.site import invite

    with connect(arguments) as admin:
        write_whole(arguments.invite, f"{invite(admin, spec)}\n".encode())
    result = {"fleet": spec.name, "invitation": str(arguments.invite)}
    show(arguments, result, f"{arguments.invite} lets devices into fleet {spec.name} for 24 hours.")


def _site(arguments: argparse.Namespace, scenario: "Scenario", spec: "FleetSpec", directory: Path) -> "Site":
    from fleetsim.site import Site, invite, readmit

    if arguments.invitation:
        return Site(arguments.url, spec.name, directory, arguments.invitation.read_text(), ca=arguments.ca)
    with connect(arguments) as admin:
        token = invite(admin, spec)
        return Site(arguments.url, spec.name, directory, token, readmit(admin, spec.name, scenario.names), arguments.ca)
