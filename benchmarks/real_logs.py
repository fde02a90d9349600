"""The fleet model against pooled ridge regression and gradient boosting, on three measured logs.

    python -m benchmarks.real_logs DATA

DATA has the folders cars, cells and wind, each with log.csv and fleet.toml. It needs scikit-learn.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fleetmodel import FleetModel, FleetSpec, Rows
from fleetmodel.evaluation.split import split_blocks, windows
from fleetmodel.logs import read_log

BROKEN = {"T018", "T024", "T025", "T035", "T081", "T118"}
STEPS = 24
FLOOR = 0.02


class Baseline:
    """One regression of each signal's change on the state, action, context and last moves, pooled over the fleet."""

    def __init__(self, spec, train, boosted):
        self.names, self.boosted, self.width = list(train), boosted, len(spec.signals)
        x = np.concatenate([self._x(name, rows.inputs) for name, rows in train.items()])
        rows = Rows.join(spec, train.values())
        make = (
            (lambda: HistGradientBoostingRegressor(categorical_features=[x.shape[1] - 1], random_state=0))
            if boosted
            else (lambda: make_pipeline(StandardScaler(), RidgeCV()))
        )
        self.signals = [make().fit(x, y) for y in (rows.next_state - rows.state).T]
        scored = [
            self.predict(name, rows.inputs) - rows.next_state for name, rows in train.items() if name not in BROKEN
        ]
        self.std = np.concatenate(scored).std(axis=0)

    def predict(self, name, inputs):
        changes = np.column_stack([signal.predict(self._x(name, inputs)) for signal in self.signals])
        return inputs[:, : changes.shape[1]] + changes

    def rollout(self, name, rows, spans):
        inputs, states = rows.inputs[spans[:, 0]], []
        for step in spans.T:
            if states:
                inputs = np.hstack(
                    [states[-1], rows.inputs[step, states[-1].shape[1] : self.width], inputs[:, : -self.width]]
                )
            states.append(self.predict(name, inputs))
        return np.stack(states, axis=1)

    def _x(self, name, inputs):
        x = np.hstack([inputs[:, : self.width], np.nan_to_num(inputs[:, : -self.width] - inputs[:, self.width :])])
        return np.column_stack([x, np.full(len(x), self.names.index(name))]) if self.boosted else x


def rms(errors):
    return np.sqrt(np.mean(errors**2, axis=0))


def interval_score(low, high, truth):
    return np.mean(high - low + 40 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0)), axis=0)


def one_step(model, ridge, boosting, name, rows):
    """By signal: three errors as shares of "nothing changes", our coverage, and our interval score over ridge's."""
    p, truth = model.member(name).predict(rows.state, rows.action, rows.context, rows.past), rows.next_state
    means = p.mean, ridge.predict(name, rows.inputs), boosting.predict(name, rows.inputs)
    still = rms(truth - rows.state)
    return [
        *(rms(mean - truth) / still for mean in means),
        np.mean((p.low <= truth) & (truth <= p.high), axis=0),
        interval_score(p.low, p.high, truth) / still,
        interval_score(means[1] - 1.96 * ridge.std, means[1] + 1.96 * ridge.std, truth) / still,
    ]


def rollouts(model, ridge, name, rows, starts):
    """By signal: our error and iterated ridge's over all steps, as shares of "nothing changes", and our coverage."""
    spans, member = windows(starts, STEPS), model.member(name)
    paths = [member.rollout(rows.state[s[0]], rows.action[s], rows.context[s], rows.past[s[0]]) for s in spans]
    mean, _, low, high = np.array(paths).transpose(1, 0, 2, 3)
    truth = rows.next_state[spans]
    errors = [rms(np.concatenate(guess - truth)) for guess in (mean, ridge.rollout(name, rows, spans))]
    still = rms(np.concatenate(truth - rows.state[spans[:, :1]]))
    return [errors[0] / still, errors[1] / still, np.mean((low <= truth) & (truth <= high), axis=(0, 1))]


def report(folder, seeds):
    log = read_log(FleetSpec.load(folder / "fleet.toml"), folder / "log.csv")
    spec, split = log.spec, split_blocks(log)
    ridge, boosting = Baseline(spec, split.train, False), Baseline(spec, split.train, True)
    models = [FleetModel.fit(spec, split.train, seed) for seed in seeds]
    scored = [name for name, rows in split.test.items() if len(rows) and name not in BROKEN]
    ratios = []
    for group in "newcomers", "others":
        names = [name for name in scored if (name in split.newcomers) == (group == "newcomers")]
        steps = np.mean(
            [one_step(m, ridge, boosting, name, split.test[name]) for m in models for name in names], axis=0
        )
        steps[:3] = np.maximum(steps[:3], FLOOR)
        far = np.full((3, len(spec.state)), np.nan)
        if folder.name != "wind":
            far = np.mean(
                [rollouts(m, ridge, name, split.test[name], split.test_starts[name]) for m in models for name in names],
                axis=0,
            )
        for signal, (ours, linear, trees, covered, score, other), (*errors, kept) in zip(
            spec.state, steps.T, far.T, strict=True
        ):
            ratios.append(ours / min(linear, trees))
            print(
                f"| {folder.name} | {signal.name} | {group} | {ours:.3f} | {linear:.3f} | {trees:.3f} "
                f"| {ratios[-1]:.2f} | {covered:.1%} | {score / other:.2f} "
                f"| {errors[0]:.3f} | {errors[1]:.3f} | {kept:.1%} |"
            )
    whole = FleetModel.fit(spec, log.rows, seeds[0])
    notes = []
    for label, model in ("training blocks", models[0]), ("whole log", whole):
        flagged, rows = set(model.flagged), sum(model.version.counts.values())
        changes = sum(len(remark.changes) for remark in model.version.remarks if remark.member not in BROKEN)
        notes.append(
            f"{folder.name}, {label}: flagged {sorted(flagged & BROKEN)} rightly and {len(flagged - BROKEN)} falsely; "
            f"{changes} changes in {rows} rows"
        )
    return ratios, notes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--logs", nargs="+", default=["cars", "cells", "wind"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(2000, 2005))
    arguments = parser.parse_args()
    print("| log | signal | members | error | ridge | boosting | ratio | covered | interval score / ridge's "
          "| 24 steps | ridge | covered |\n" + "|---" * 12 + "|")  # fmt: skip
    ratios, notes = zip(*(report(arguments.data / name, arguments.seeds) for name in arguments.logs), strict=True)
    print(f"\nGeometric mean of the ratios: {np.exp(np.log(np.concatenate(ratios)).mean()):.3f}")
    print(*np.concatenate(notes), sep="\n")


if __name__ == "__main__":
    main()
