"""What an experiment gives back, and how its figures look."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fleetmodel.extras import needs_extra

with needs_extra("server", "An experiment"):
    from matplotlib.figure import Figure as Figure

Progress: TypeAlias = Callable[[float], None]
Table: TypeAlias = list[dict[str, Any]]

COLOURS = {"fleet": "#0072b2", "single": "#d55e00", "joint": "#009e73", "true dynamics": "#555555"}
BASELINES = {"fleet": {}, "single": {"sharing": "none"}, "joint": {"sharing": "pooled"}}
"""The first paper's names for learning with the fleet, alone, and from everybody's rows as if they were one's own."""


@dataclass(frozen=True)
class Report:
    tables: dict[str, Table]
    figures: dict[str, Figure]


def generators(runs: int, seed: int, progress: Progress) -> Iterator[np.random.Generator]:
    """Independent random numbers for each run. The first runs are the same however many follow."""
    for run in range(runs):
        yield np.random.default_rng([seed, run])
        progress((run + 1) / runs)


def panels(count: int, width: float = 4.0) -> tuple[Figure, Any]:
    """A figure with a row of so many axes."""
    figure = Figure(figsize=(width * count, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots(1, count, squeeze=False)[0]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def dots(panel: Any, results: dict[str, Any], label: str) -> None:
    """One dot for each result of each way of learning, and a bar at their mean."""
    for place, (name, values) in enumerate(results.items()):
        colour = COLOURS.get(name, "#999999")
        panel.scatter(place + np.linspace(-0.2, 0.2, len(values)), values, s=14, color=colour, alpha=0.6, linewidths=0)
        panel.hlines(np.mean(values), place - 0.3, place + 0.3, color=colour)
    panel.set_xticks(range(len(results)), list(results))
    panel.set_ylabel(label)
