"""The experiment of Killian, Konidaris and Doshi-Velez: blue and red instances meet a running service, one by one."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fleetclient import Device
from fleetclient.admin import Admin
from fleetmodel import FleetModel, Rows
from fleetmodel.arrays import Array
from fleetmodel.bundle import Bundle
from fleetmodel.planning import Policy, plan
from fleetsim.experiments.gates_figure import paper_figure, survey
from fleetsim.experiments.report import BASELINES, Figure, Progress, Report, Table, dots, panels
from fleetsim.plants import Gates

INSTANCES, PIONEERS = 20, 6
EXPLORATION = 0.3
STARTS = 100
REFIT_AFTER = (6, 10, 14)
"""The instances after which the fleet is refitted. A pioneer also asks for a refit after its random episodes."""


@dataclass(frozen=True)
class Instance:
    """One that has run its episodes."""

    gates: Gates
    rows: Rows
    bundle: Bundle
    identified: bool
    """Whether the nearest earlier instance in latent space had its colour."""


def run(url: str, token: str, runs: int, seed: int, progress: Progress, baselines: bool = False) -> Report:
    """Each run is a new fleet on the server at `url`, which should refit only when it is asked to."""
    identified, seconds, surveys = [], [], []
    figures: dict[str, Figure] = {}
    reached: dict[str, list[float]] = {}
    with Admin(url, token) as admin:
        for index in range(runs):
            rng, began, met = np.random.default_rng([seed, index]), time.monotonic(), dict[str, Instance]()
            fleet = f"gates-{seed}-{index}"
            admin.put_fleet(Gates.spec.model_copy(update={"name": fleet}))
            for number, gates in enumerate(_instances(rng), start=1):
                met[f"instance-{number}"] = _meet(admin, url, fleet, f"instance-{number}", gates, met, rng)
                if number in REFIT_AFTER:
                    admin.refit(fleet)
                progress((index + number / INSTANCES) / runs)
            seconds.append(time.monotonic() - began)

            later = list(met)[PIONEERS:]
            identified += [met[name].identified for name in later]
            for name in later:
                for learning, policy in _policies(name, met, baselines).items():
                    reached.setdefault(learning, []).append(success(met[name].gates, policy, seed))
            last = {each.gates.colour: each.bundle for each in met.values()}
            surveys += [{"run": index + 1, "colour": colour} | survey(last[colour]) for colour in sorted(last)]
            if not figures:
                latents = [(each.gates.colour, admin.latent(fleet, name)) for name, each in met.items()]
                figures["gates"] = paper_figure(last, [(c, np.array(z.mean), np.array(z.std)) for c, z in latents])

    if baselines:
        figures["gates-baselines"], (panel,) = panels(1, width=6)
        dots(panel, reached, "share of starts that reach the goal")
    tables: dict[str, Table] = {
        "From the seventh instance on, after two episodes": [
            {
                "learning": learning,
                "instances": len(shares),
                "class_identified": np.mean(identified) if learning == "fleet" else None,
                "goal_reached": np.mean(shares),
                "seconds_a_run": np.mean(seconds) if learning == "fleet" else None,
            }
            for learning, shares in reached.items()
        ],
        "Moving right from the survey point": surveys,
    }
    return Report(tables, figures)


def success(gates: Gates, policy: Policy, seed: int) -> float:
    """The share of starts from which the greedy policy reaches the goal."""
    rng = np.random.default_rng(seed)
    return float(np.mean([gates.reset(rng).run(lambda now: policy.act(now.state)).done[-1] for _ in range(STARTS)]))


def _instances(rng: np.random.Generator) -> list[Gates]:
    """Half of the pioneers are blue, and so are half of the others."""
    pair = [Gates("blue"), Gates("red")]
    return [pair[index % 2] for count in (PIONEERS, INSTANCES - PIONEERS) for index in rng.permutation(count)]


def _meet(
    admin: Admin, url: str, fleet: str, name: str, gates: Gates, met: dict[str, Instance], rng: np.random.Generator
) -> Instance:
    """A new device runs its episodes, each under the policy that the service has planned on those before."""
    token, pioneer, episodes = admin.add_member(fleet, name), len(met) < PIONEERS, []
    with (
        TemporaryDirectory() as directory,
        Device(url, fleet=fleet, member=name, token=token, directory=Path(directory), send_every=1e6) as device,
    ):

        def play(choose: Callable[[Array], Array], exploration: float) -> None:
            rows = gates.reset(rng).run(lambda e: gates.habit(e) if rng.random() < exploration else choose(e.state))
            episodes.append(Rows.of(gates.spec, rows))
            device.reset()
            device.record(rows.state, rows.action, rows.next_state, reward=rows.reward, done=rows.done)
            device.sync()

        def fetch_policy() -> None:
            admin.plan(fleet, name)
            device.sync()

        if pioneer:
            for _ in range(3):
                play(device.act, 1.0)
            admin.refit(fleet)
        for _ in range(5 if pioneer else 2):
            fetch_policy()
            play(device.act, EXPLORATION)
        fetch_policy()
        bundle = device.bundle

    assert bundle is not None
    own = np.array(admin.latent(fleet, name).mean)
    nearest = min(met, key=lambda other: np.linalg.norm(own - admin.latent(fleet, other).mean), default=None)
    return Instance(gates, Rows.join(gates.spec, episodes), bundle, nearest in met and met[nearest].gates == gates)


def _policies(name: str, met: dict[str, Instance], baselines: bool) -> dict[str, Policy]:
    """The service's policy for `name` and, if asked, those that the baselines would have made of the same rows."""
    served = met[name].bundle.policy
    assert served is not None
    policies = {"fleet": served}
    if baselines:
        so_far = list(met)[: list(met).index(name) + 1]
        for learning, members in (("single", [name]), ("joint", so_far)):
            spec = Gates.spec.with_model(**BASELINES[learning])
            policies[learning] = plan(FleetModel.fit(spec, {each: met[each].rows for each in members}).member(name))
    return policies
