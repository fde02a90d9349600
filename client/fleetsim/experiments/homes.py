"""A home with two days of its thermostat's log joins 20 with a month each, and heats by the forecast and the tariff."""

from collections import defaultdict

import numpy as np

from fleetmodel import Transitions
from fleetmodel.arrays import Array
from fleetmodel.planning import plan
from fleetsim.experiments.newcomers import control, newcomers
from fleetsim.experiments.oracle import Oracle
from fleetsim.experiments.report import COLOURS, Figure, Progress, Report, dots, panels
from fleetsim.plants import Home
from fleetsim.plants.home import COMFORT, DAY, HOURS


def record(home: Home, count: int, rng: np.random.Generator) -> Transitions:
    return home.reset(rng, count).run()


def oracle(home: Home) -> Oracle:
    """The true model. It works out the walls, which are not measured, from the air's latest step."""
    width = len(home.spec.signals)

    def parts(step: Array) -> Array:
        """Next air and walls, but for the walls' own share."""
        return (
            np.column_stack([step[:, 0], step[:, 2], home.heat(step[:, 1], step[:, 2])]) @ home.response[:, [0, 2, 3]].T
        )

    def next_air(inputs: Array) -> Array:
        (to_air, to_walls), before = home.response[:, 1], parts(inputs[:, width:])
        walls = before[:, 1] + to_walls * (inputs[:, 0] - before[:, 0]) / to_air
        return np.asarray(parts(inputs)[:, :1] + to_air * np.where(np.isnan(walls), inputs[:, 0] - 1, walls)[:, None])

    return Oracle(home.spec, next_air)


def run(runs: int, seed: int, progress: Progress) -> Report:
    episodes = defaultdict(list)
    for home, policies, rng in newcomers(
        Home.draw, record, teachers=20, teacher_rows=30 * DAY, rows=2 * DAY, runs=runs, seed=seed, progress=progress
    ):
        weather = int(rng.integers(2**31))
        episodes["thermostat"].append(home.reset(np.random.default_rng(weather)).run())
        for name, policy in (policies | {"true dynamics": plan(oracle(home))}).items():
            episodes[name].append(control(home, policy, weather))

    bills = {name: np.array([-each.reward.sum() for each in found]) for name, found in episodes.items()}
    saved = {name: bills["thermostat"] - bill for name, bill in bills.items()}
    table = [
        {
            "learning": name,
            "bill": bills[name].mean(),
            "saved": saved[name].sum() / bills["thermostat"].sum(),
            "share_of_true_saving": saved[name].sum() / saved["true dynamics"].sum(),
            "degree_hours": np.mean([Home.discomfort(each) for each in found]),
        }
        for name, found in episodes.items()
    ]
    shares = {name: saved[name] / bills["thermostat"] for name in COLOURS}
    first = {name: episodes[name][0] for name in ("thermostat", "fleet")}
    return Report({"Two days of heating, for each newcomer": table}, {"homes": _figure(first, shares)})


def _figure(episodes: dict[str, Transitions], shares: dict[str, Array]) -> Figure:
    figure, (left, right) = panels(2, width=5.5)
    for name, episode in episodes.items():
        hours = np.arange(1, len(episode.state) + 1) * HOURS
        left.plot(hours, episode.next_state, color=COLOURS.get(name, "#999999"), label=name)
    by_day = episode.context[:, 2] == COMFORT[0]
    left.fill_between(hours, *COMFORT, where=by_day, color="#f0e442", alpha=0.25, linewidth=0, label="comfort by day")
    left.set(title="The first newcomer", xlabel="hours", ylabel="air, °C")
    left.legend(frameon=False, loc="lower right")
    dots(right, shares, "share of the thermostat's bill saved")
    right.set_title("All newcomers")
    return figure
