"""`fleetgp fit` and `fleetgp predict`: the fleet model on log files, without a server."""

import argparse

from fleetcli import log_options, terminal
from fleetcli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit a fleet model to logs",
        description="Fit a fleet model to logs and save it. No server is needed.",
    )
    log_options.add_logs(parser)
    log_options.add_spec(parser)
    log_options.add_out(parser, "model.npz", "the model")
    log_options.add_seed(parser)
    terminal.add_json_option(parser)
    parser.set_defaults(run=fit)

    parser = commands.add_parser(
        "predict",
        help="predict the step after each row of a log",
        description="Write one row for each row of the log, in the same order: member, episode, time, and the mean, "
        "standard deviation and 95% interval of each state signal one step later.",
    )
    parser.add_argument("model", metavar="MODEL", help="a file from fleetgp fit")
    log_options.add_logs(parser)
    log_options.add_out(parser, "predictions.csv", "the predictions, as CSV or Parquet")
    terminal.add_json_option(parser)
    parser.set_defaults(run=predict)


def fit(arguments: argparse.Namespace) -> None:
    from fleetmodel import FleetModel

    log_options.refuse_overwriting(arguments, arguments.spec or log_options.SPEC)
    log = log_options.read(log_options.load_spec(arguments), arguments)
    with terminal.progress("Fitting") as advance:
        model = FleetModel.fit(log.spec, log.rows, seed=arguments.seed, progress=advance)
    model.save(arguments.out)
    lines = [f"Flagged {name}: {reason}" for name, reason in model.flagged.items()]
    result = {"out": arguments.out, "members": model.members, "flagged": dict(model.flagged), "log": log.summary}
    terminal.show(arguments, result, "\n".join([*lines, f"Saved the model to {arguments.out}."]))


def predict(arguments: argparse.Namespace) -> None:
    from fleetmodel import FleetModel, Rows
    from fleetmodel.logs.predictions import predict_log, write_predictions
    from fleetmodel.prediction import Predictor

    log_options.refuse_overwriting(arguments, arguments.model)
    model = FleetModel.load(arguments.model)
    known, newcomers = set(model.members), []

    def predictor_of(name: str) -> Predictor:
        if name in known:
            return model.member(name).predictor
        newcomers.append(name)
        return model.version.member(name, Rows.join(model.spec)).predictor

    with terminal.progress("Predicting") as advance:
        predictions = predict_log(
            log_options.with_options(model.spec, arguments), arguments.logs, predictor_of, advance
        )
    write_predictions(predictions, arguments.out)
    blank = predictions[:, -1].null_count()
    lines = [f"Wrote {terminal.counted(len(predictions), 'row')} to {arguments.out}."]
    if blank:
        lines.append(f"  {terminal.counted(blank, 'row')} without a member or a signal got no prediction.")
    if newcomers:
        lines.append(f"  Not in the model, so predicted as newcomers: {terminal.cell(sorted(newcomers))}.")
    result = {"out": arguments.out, "rows": len(predictions), "blank": blank, "newcomers": sorted(newcomers)}
    terminal.show(arguments, result, "\n".join(lines))
