"""An evaluation as one HTML file that needs no network and runs no script."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from fleetmodel.evaluation.findings import by_attention, findings
from fleetmodel.evaluation.results import Errors, Evaluation, SignalResult

LINES: dict[str, dict[str, Any]] = {
    "fleet": {"color": "#0072b2", "linewidth": 2.2, "zorder": 3},
    "alone": {"color": "#d55e00"},
    "pooled": {"color": "#009e73"},
    "unchanged": {"color": "#777777", "linestyle": "--"},
}


def html_report(result: Evaluation) -> str:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"number": _number, "percent": lambda share: "–" if math.isnan(share) else f"{share:.0%}"}
    return templates.get_template("report.html").render(
        result=result,
        findings=findings(result),
        members=by_attention(result),
        figures={signal.signal: _figure(result, signal) for signal in result.signals if signal.one_step.unchanged > 0},
    )


def _figure(result: Evaluation, signal: SignalResult) -> str:
    """Three panels as a data URL. Users' names stay out of it, in the page's own text."""
    figure = Figure(figsize=(12, 3.6))
    figure.subplots_adjust(left=0.07, right=0.99, bottom=0.25, top=0.9, wspace=0.27)
    ahead, newcomer, members = figure.subplots(1, 3)

    _lines(ahead, range(1, result.steps + 1), signal.many_steps, marker="o" if result.steps < 4 else "")
    ahead.set(title="Many steps ahead", xlabel="steps", ylabel="error")
    ahead.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="lower left", bbox_to_anchor=(0.06, 0), ncols=4, frameon=False)

    _lines(newcomer, range(len(signal.newcomer)), list(signal.newcomer.values()), marker="o")
    newcomer.set(title="A newcomer learns", xlabel="its own transitions", ylabel="error")
    newcomer.set_xticks(range(len(signal.newcomer)), list(map(str, signal.newcomer)))
    newcomer.set_visible(bool(signal.newcomer))

    own = [member.one_step[signal.signal] for member in result.members]
    gains = sorted(100 * (errors.fleet / errors.alone - 1) for errors in own if errors.alone > 0 < errors.unchanged)
    edges = [place + 0.5 for place in range(len(gains) + 1)]
    for side, model in (min, "fleet"), (max, "alone"):
        members.stairs([side(gain, 0) for gain in gains], edges, fill=True, color=LINES[model]["color"])
    members.axhline(0, color="#333333", linewidth=0.8)
    members.set(title="Each member, against alone", xlabel="members, by gain", ylabel="change in error, %")
    members.xaxis.set_major_locator(MaxNLocator(integer=True))

    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(file := io.BytesIO(), format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _lines(panel: Any, places: Sequence[int], errors: Sequence[Errors], marker: str) -> None:
    for model, style in LINES.items():
        label = model.replace("unchanged", "nothing changes")
        panel.plot(places, [getattr(each, model) for each in errors], label=label, marker=marker, markersize=4, **style)
    values = [value for line in panel.lines for value in line.get_ydata() if value > 0] or [1]
    if max(values) > 20 * min(values):
        panel.set_yscale("log")
        panel.yaxis.set(major_locator=LogLocator(subs=(1, 3), numticks=12), major_formatter="{x:g}", minor_formatter="")
    else:
        panel.set_ylim(0, 1.08 * max(values))


def _number(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"
