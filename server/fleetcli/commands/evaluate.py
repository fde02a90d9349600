"""`fleetgp evaluate`: does sharing help this fleet?"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from fleetcli import log_options, terminal
from fleetcli.commands import Commands

if TYPE_CHECKING:
    from fleetmodel.evaluation.results import Errors, Evaluation

MAX_MEMBERS = 12


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="test on a log whether sharing helps a fleet",
        description='Compare the fleet model with each member alone, with all rows pooled and with "nothing changes", '
        "on held-out blocks of a log. Prints tables and writes an HTML report. No server is needed.",
    )
    log_options.add_logs(parser)
    log_options.add_spec(parser)
    log_options.add_out(parser, "report.html", "the report")
    parser.add_argument("--ahead", type=int, default=24, metavar="STEPS", help="how far to predict (default: 24)")
    log_options.add_seed(parser)
    terminal.add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from fleetmodel.evaluation import evaluate
    from fleetmodel.evaluation.findings import findings
    from fleetmodel.evaluation.report import html_report

    log_options.refuse_overwriting(arguments, arguments.spec or log_options.SPEC)
    log = log_options.read(log_options.load_spec(arguments), arguments)
    with terminal.progress("Evaluating") as advance:
        result = evaluate(log, steps=arguments.ahead, seed=arguments.seed, progress=advance)
        arguments.out.write_text(html_report(result), encoding="utf-8")
    if arguments.json:
        terminal.show(arguments, {"findings": findings(result), "out": arguments.out, **vars(result)})
        return
    _tables(result)
    print()
    terminal.paragraphs(findings(result))
    terminal.note(f"Wrote the report to {arguments.out}.")


def _tables(result: Evaluation) -> None:
    from fleetmodel.evaluation.findings import by_attention, overall

    signals = [
        {"signal": signal.signal, "steps": steps, **_cells(errors)}
        for signal in result.signals
        for steps, errors in [(1, signal.one_step), (result.steps, signal.many_steps[-1])][: result.steps]
    ]
    terminal.table(signals, "The typical member's error, in the signal's unit")
    curve = [
        {"transitions": size, **_shares(overall(signal.newcomer[size] for signal in result.signals))}
        for size in result.signals[0].newcomer
    ]
    if curve:
        terminal.table(curve, 'A newcomer\'s error one step ahead, as a share of "nothing changes"')
    members = [
        {"member": member.member, **_shares(errors), "most_like": member.nearest, "flag": member.flag}
        for member, errors in by_attention(result)[:MAX_MEMBERS]
    ]
    which = "Each member" if len(members) == len(result.members) else "The flagged members, and those that gain least"
    terminal.table(members, f"{which}, likewise")


def _cells(errors: Errors) -> dict[str, Any]:
    return {key.replace("unchanged", "nothing_changes"): value for key, value in vars(errors).items()}


def _shares(errors: Errors) -> dict[str, Any]:
    return {key: value for key, value in vars(errors).items() if key != "unchanged"}
