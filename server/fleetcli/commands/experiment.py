"""`fleetgp experiment`: repeat a seeded experiment on a simulated fleet."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from fleetcli.commands import Commands
from fleetcli.terminal import add_json_option, note, progress, show, table

if TYPE_CHECKING:
    from fleetsim.experiments.report import Progress, Report

RUNS = {"mountain-car": 100, "new-car": 20, "pendulum": 20, "cart-pole": 20, "wind-farm": 20, "homes": 20, "gates": 1}


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "experiment",
        help="repeat a seeded experiment on a simulated fleet",
        description="Compare learning with the fleet, alone and from pooled rows. Prints tables and saves figures.",
    )
    parser.add_argument("name", choices=RUNS, help="the experiment")
    parser.add_argument("--runs", type=int, help="runs or newcomers (default: mountain-car 100, gates 1, others 20)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same results (default: 0)")
    parser.add_argument("--out", type=Path, default=Path("results"), help="the folder for figures (default: results)")
    parser.add_argument("--baselines", action="store_true", help="gates too compares with learning alone and pooled")
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    runs = RUNS[arguments.name] if arguments.runs is None else arguments.runs
    if runs < 1 or arguments.seed < 0:
        raise ValueError("--runs must be at least 1, and --seed at least 0")
    arguments.out.mkdir(parents=True, exist_ok=True)
    with progress(f"Running {arguments.name}") as advance:
        report = _experiment(arguments, runs, advance)
    if arguments.json:
        show(arguments, report.tables)
    else:
        for title, records in report.tables.items():
            table(records, title)
    for name, figure in report.figures.items():
        figure.savefig(path := arguments.out / f"{name}.png")
        note(f"Saved {path}")


def _experiment(arguments: argparse.Namespace, runs: int, advance: "Progress") -> "Report":
    from tempfile import TemporaryDirectory

    from fleetserver.process import ServerProcess
    from fleetsim.experiments import balance, gates, homes, mountain_car, new_car, wind_farm
    from fleetsim.plants import CartPole, Pendulum

    name, seed = arguments.name, arguments.seed
    if name == "gates":
        with TemporaryDirectory() as directory, ServerProcess(Path(directory), auto_refit=False) as server:
            return gates.run(server.url, server.token, runs, seed, advance, arguments.baselines)
    if name in ("pendulum", "cart-pole"):
        return balance.run(Pendulum if name == "pendulum" else CartPole, runs, seed, advance)
    module = {"mountain-car": mountain_car, "new-car": new_car, "wind-farm": wind_farm, "homes": homes}[name]
    found: Report = module.run(runs, seed, advance)
    return found
