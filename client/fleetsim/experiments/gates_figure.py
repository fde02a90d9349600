"""The second paper's figure: both policies, the latent space, and the survey point."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.bundle import Bundle
from fleetmodel.planning.actions import combinations
from fleetsim.experiments.report import Figure, panels
from fleetsim.plants.gates import MOVES, RIGHT

SURVEY_POINT = (-0.7, 0.75)
PAINT = {"blue": "#0072b2", "red": "#d7301f"}
GATES = {"blue": ([0, 0], [0, 2]), "red": ([0, 2], [0, 0])}


def survey(bundle: Bundle) -> dict[str, float]:
    """Where a move to the right from the survey point is predicted to end."""
    prediction = bundle.predictor.predict(SURVEY_POINT, [RIGHT])
    return {"x_mean": float(prediction.mean[0]), "x_std": float(prediction.std[0])}


def paper_figure(bundles: Mapping[Any, Bundle], latents: Sequence[tuple[str, Array, Array]]) -> Figure:
    """`bundles` has one instance of each colour, and `latents` every instance's colour, mean and standard deviation."""
    figure, (*maps, space, doubt) = panels(4, width=3.4)
    for panel, colour in zip(maps, PAINT, strict=True):
        _draw_policy(panel, colour, bundles[colour])

    widest = np.argsort(-np.std([mean for _, mean, _ in latents], axis=0))[:2]
    for number, (colour, mean, std) in enumerate(latents, start=1):
        (x, y), (x_std, y_std) = [*mean[widest], number][:2], [*std[widest], 0][:2]
        space.errorbar(x, y, y_std, x_std, "o", color=PAINT[colour], markersize=4, elinewidth=0.5, alpha=0.7)
    space.set(title="Latent space", xlabel="w₁", ylabel="w₂" if len(widest) > 1 else "instance")

    x = np.linspace(-0.8, 0.3, 300)
    for colour, paint in PAINT.items():
        centre, spread = survey(bundles[colour]).values()
        density = np.exp(-0.5 * ((x - centre) / spread) ** 2) / (spread * np.sqrt(2 * np.pi))
        doubt.plot(x, density, color=paint, label=f"{colour}: ±{spread:.3f}")
    doubt.axvline(SURVEY_POINT[0] + MOVES[RIGHT, 0], color="#555555", linestyle=":", label="true")
    doubt.set(title="Right from the survey point", xlabel="predicted x", ylabel="density")
    doubt.legend(frameon=False)
    return figure


def _draw_policy(panel: Any, colour: str, bundle: Bundle) -> None:
    assert bundle.policy is not None
    states = combinations([np.linspace(-1.8, 1.8, 10)] * 2)
    states = states[states.min(axis=1) < 0]
    panel.quiver(*states.T, *MOVES[bundle.policy.act(states)[:, 0].astype(int)].T, color="#444444", pivot="middle")
    panel.fill([0, 2, 2, 0], [0, 0, 2, 2], color="#009e73", alpha=0.2)
    for each, line in GATES.items():
        panel.plot(*line, color=PAINT[colour] if each == colour else "black", linewidth=3)
    panel.plot(*SURVEY_POINT, "*", color="#e69f00", markersize=11)
    panel.set(title=f"Policy of a {colour} instance", xlim=(-2, 2), ylim=(-2, 2), xlabel="x", aspect="equal")
