"""The experiment of Verstraeten and Nowé: a car with 20 transitions learns from a light teacher and a heavy one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fleetmodel import FleetModel, Transitions
from fleetmodel.arrays import Array
from fleetmodel.planning import Policy, plan
from fleetmodel.planning.actions import combinations
from fleetsim.experiments.report import BASELINES, COLOURS, Figure, Progress, Report, generators, panels
from fleetsim.plants import MountainCar

CARS = {"learner": (MountainCar(1.0), 20), "light": (MountainCar(1.1), 300), "heavy": (MountainCar(5.0), 300)}
"""Each car, and the number of its transitions."""

PAPER = MountainCar.spec.with_model(rank=1, kernel="se", noise="gaussian")
SPECS = {name: PAPER.with_model(**settings) for name, settings in BASELINES.items()}


@dataclass(frozen=True)
class Drive:
    """The learner's policy, and the states through which it drove."""

    policy: Policy
    path: Array

    @property
    def closest(self) -> float:
        return MountainCar.closest(self.path)


def sample_cars(rng: np.random.Generator) -> dict[str, Transitions]:
    return {name: car.sample(count, rng) for name, (car, count) in CARS.items()}


def drive(act: Callable[[Array], ArrayLike], car: MountainCar = CARS["learner"][0]) -> Array:
    """The states of one episode, from its start."""
    rows = car.reset(np.random.default_rng(0)).run(lambda episode: act(episode.state))
    return np.concatenate([rows.state[:1], rows.next_state])


def run(runs: int, seed: int, progress: Progress) -> Report:
    """The paper's two figures and its table, and what our default model makes of the same rows."""
    from scipy.stats import wilcoxon

    drives: dict[str, list[Drive]] = {name: [] for name in SPECS}
    correlations, by_default = [], []
    for rng in generators(runs, seed, progress):
        rows = sample_cars(rng)
        for name, spec in SPECS.items():
            model = FleetModel.fit(spec, {"learner": rows["learner"]} if name == "single" else rows, seed=seed)
            policy = plan(model.member("learner"))
            drives[name].append(Drive(policy, drive(policy.act)))
            if name == "fleet":
                correlations.append(model.version.correlation(list(CARS)))
        policy = plan(FleetModel.fit(MountainCar.spec, rows, seed=seed).member("learner"))
        by_default.append(MountainCar.closest(drive(policy.act)))

    closest = {name: np.array([each.closest for each in found]) for name, found in drives.items()}
    distances = [
        {
            "learning": name,
            "mean": found.mean(),
            "median": np.median(found),
            "worst": found.max(),
            "wilcoxon_p": None if name.startswith("fleet") else wilcoxon(closest["fleet"], found).pvalue,
        }
        for name, found in (closest | {"fleet, default model": np.array(by_default)}).items()
    ]
    correlation = [
        {"signal": signal.name, "car": car} | {other: f"{value:.4f}" for other, value in zip(CARS, row, strict=True)}
        for signal, matrix in zip(PAPER.state, np.mean(correlations, axis=0), strict=True)
        for car, row in zip(CARS, matrix, strict=True)
    ]
    worst = {name: found[closest[name].argmax()] for name, found in drives.items()}
    return Report(
        {"Closest distance to the goal": distances, "Mean correlation": correlation},
        {"mountain-car-values": value_figure(worst), "mountain-car-distances": distance_figure(closest)},
    )


def value_figure(drives: Mapping[str, Drive]) -> Figure:
    """Each policy's value function, and its path."""
    figure, axes = panels(len(drives), width=4.4)
    axis = np.linspace(-1, 1, 41)
    for panel, (name, each) in zip(axes, drives.items(), strict=True):
        values = each.policy.choose(combinations([axis, axis])).value.reshape(len(axis), -1)
        figure.colorbar(panel.contourf(axis, axis, values.T, levels=12, cmap="viridis"), label="value")
        panel.plot(*each.path.T, ".-", color="white", linewidth=1, clip_on=False)
        panel.plot(0.5, 0, "*", color="#e4002b", markersize=11)
        panel.set(title=f"{name}: closest {each.closest:.3f}", xlabel="position", ylabel="velocity")
    return figure


def distance_figure(closest: Mapping[str, Array]) -> Figure:
    """Histograms of the closest distance, on a logarithmic axis because they lie decades apart."""
    figure, (panel,) = panels(1, width=7)
    edges = np.geomspace(1e-4, 2, 44)
    for name, found in closest.items():
        label = f"{name} (mean {found.mean():.3f})"
        panel.hist(found.clip(edges[0], edges[-1]), edges, color=COLOURS[name], alpha=0.6, label=label)
    panel.set(xscale="log", xlabel="closest distance to the goal", ylabel="runs")
    panel.legend(frameon=False)
    return figure
