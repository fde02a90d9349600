"""`fleetgp demo`: the whole story on one machine."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleetcli.commands import Commands
from fleetcli.terminal import add_json_option, note, progress, show, table
from fleetcli.watching import interruptible, watch

if TYPE_CHECKING:
    from fleetserver.process import ServerProcess

STORY = """\
Three cars must come to rest on a slope that they are too weak to drive straight up. The learner (1.0 kg) has only 20
transitions. A light teacher (1.1 kg) and a heavy one (5.0 kg) have 300 each. Nobody is told any mass."""

LEARNING = {"fleet": "each car as far as it is alike", "single": "its own rows alone", "joint": "all rows as its own"}


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "demo",
        help="see it work: a server, three cars, and then a live fleet",
        description="Start a server on loopback, teach a car with the help of two others, and then open the dashboard"
        " on a simulated fleet until Ctrl-C. Only the picture is kept.",
    )
    parser.add_argument("--exit", action="store_true", help="end once the results are printed")
    parser.add_argument("--out", type=Path, default=Path("demo.png"), help="the picture (default: demo.png)")
    parser.add_argument("--seed", type=int, default=0, help="draws the cars' transitions (default: 0)")
    parser.add_argument("--port", type=int, default=0, help="the server's port (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the dashboard's address")
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from fleetmodel.extras import needs_extra
    from fleetserver.process import ServerProcess

    with needs_extra("server", "The demo"):
        importlib.import_module("uvicorn")
    if arguments.seed < 0:
        raise ValueError("--seed must be at least 0")
    for line in STORY.splitlines():
        note(line)
    with (
        interruptible(),
        tempfile.TemporaryDirectory(prefix="fleetgp-demo-") as scratch,
        ServerProcess(Path(scratch, "server"), port=arguments.port, auto_refit=False) as server,
    ):
        note(f"A server runs at {server.url}, and each car is a device that talks to it.")
        _cars(arguments, server, Path(scratch))
        if not arguments.exit:
            _live_fleet(arguments, server, Path(scratch, "pendulums"))


def _cars(arguments: argparse.Namespace, server: "ServerProcess", directory: Path) -> None:
    import numpy as np

    from fleetsim.demo import fleet_name, teach
    from fleetsim.experiments.mountain_car import CARS, sample_cars, value_figure

    rows, drives = sample_cars(np.random.default_rng(arguments.seed)), {}
    with server.admin() as admin:
        for learning in LEARNING:
            with progress(f"{learning.capitalize()} learning") as advance:
                drives[learning] = teach(admin, server.url, learning, rows, directory / learning, advance)
            note(f"{learning.capitalize()} learning: uploaded, fitted, planned and driven.")
        found = admin.correlation(fleet_name("fleet"), list(CARS))
    closest = [
        {"learning": name, "learns_from": LEARNING[name], "closest_distance": drive.closest}
        for name, drive in drives.items()
    ]
    learner = found.members.index("learner")
    alike: list[dict[str, Any]] = [
        {"teacher": car} | dict(zip(found.signals, np.array(found.correlation)[:, learner, place], strict=True))
        for place, car in enumerate(found.members)
        if place != learner
    ]
    if arguments.json:
        show(arguments, {"closest": closest, "correlation": alike, "picture": str(arguments.out)})
    else:
        table(closest, "How close the learner gets to the goal")
        table(alike, "Whom it resembles (correlation)")
        print()
    sys.stdout.flush()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    value_figure(drives).savefig(arguments.out)
    note(f"Saved the value functions and the learner's paths as {arguments.out}")


def _live_fleet(arguments: argparse.Namespace, server: "ServerProcess", directory: Path) -> None:
    import webbrowser

    from fleetsim.simulation import Scenario, Simulation
    from fleetsim.site import Site, invite

    scenario = Scenario("pendulum", members=12, late=2, worn=1, offline=1, prefix="pendulum", seed=arguments.seed)
    spec = scenario.spec("pendulums")
    server.settings["auto_refit"] = True  # the cars were fitted on request, so that a seed fixes their results
    with server.start().admin() as admin:
        site = Site(server.url, spec.name, directory, invite(admin, spec))
    address = f"{server.url}/#token={server.token}&fleet={spec.name}"
    note("Now a fleet of pendulums learns to swing up. Soon one wears out, one goes offline, and two join.")
    note(f"Watch it at {address}")
    note("Ctrl-C ends the demo.")
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and sys.stderr.isatty() and not arguments.no_browser:
        webbrowser.open(address)
    with Simulation(scenario, site) as simulation:
        watch(simulation, rate=5)
