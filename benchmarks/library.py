"""The library's calls on fleets of many shapes, each beside the arithmetic it needs: python -m benchmarks.library

A floor does that arithmetic in bulk on one thread, with the fitted sizes and no bookkeeping. A pass over rows is
their features and the Gram matrix of those. A fit needs one pass over all rows, and for each round of tuning three over
the sample: a value and a gradient.
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.fleets import NOISE, Chain, fleet_of
from benchmarks.timing import fastest, timed
from fleetcli.terminal import table
from fleetmodel import FleetModel, Rows
from fleetmodel.learning import tuning
from fleetmodel.prediction.predictor import PATHS
from fleetmodel.threads import single_threaded

SHAPES = {
    "3x5x2": ([5] * 3, 2),
    "20x100x2": ([100] * 20, 2),
    "20x300x20": ([300] * 20, 20),
    "1000x100x5": ([100] * 1000, 5),
    "10000x5x2": ([5] * 10_000, 2),
    "3x100000x2": ([100_000] * 3, 2),
    "uneven": ([100_000] + [1000] * 20 + [5] * 2000, 2),
}
"""Each member's rows, and the state signals."""
BULK, STEPS = 256, 24


@single_threaded
def floor(predictor, inputs, work):
    """The seconds for the features of these rows and `work(features, curve)`, for every signal."""
    lifted = predictor.encoding.lift(inputs)[0]
    return fastest(lambda: [work(curve.basis.features(lifted), curve) for curve in predictor.curves], 20)


def gram(features, curve):
    return features.T @ features


def variance(features, curve):
    return features @ curve.covariance


def conditioned(features, curve):
    cross = features @ curve.covariance
    return cross.T @ np.linalg.solve(cross @ features.T + np.eye(len(cross)), cross)


def calls(counts, signals, seed):
    """Each call's name, seconds and floor, and a fit's error."""
    rng = np.random.default_rng(seed)
    fleet = fleet_of([Chain.draw(rng, signals) for _ in counts], counts, 3, seed)
    spec, older = fleet.spec, {name: rows[: round(len(rows) / 1.1)] for name, rows in fleet.rows.items()}
    earlier = FleetModel.fit(spec, older)
    model, cold = timed(lambda: FleetModel.fit(spec, fleet.rows))
    refitted, warm = timed(lambda: FleetModel.fit(spec, fleet.rows, warm=earlier))

    member, rows = model.member("m0"), Rows.of(spec, fleet.plants["m0"].sample(10_000, rng, NOISE))
    floor_of, state, action = partial(floor, member.predictor), rows.state, rows.action
    each, rounds = floor_of(rows.inputs[:BULK], gram) / BULK, sum(n for _, n in (tuning.SEPARATE, *tuning.JOINT))
    sample = model.version.pedigree.rows
    yield "fit", cold, each * (sum(counts) + 3 * rounds * sample), fleet.error_of(model)
    yield "warm fit", warm, each * (sum(counts) + 3 * tuning.WARM[1] * sample), fleet.error_of(refitted)
    cases = {
        "update, 10 rows": (
            lambda: model.update("new", rows[:10]).member("new").predictor,
            floor_of(rows.inputs[:10], conditioned),
        ),
        "predict, 1 row": (lambda: member.predict(state[0], action[0]), floor_of(rows.inputs[:1], variance)),
        "predict, 10,000 rows": (
            lambda: member.predict(state, action),
            floor_of(rows.inputs[:BULK], variance) * len(rows) / BULK,
        ),
        "rollout, 24 steps": (
            lambda: member.rollout(state[0], action[:STEPS]),
            floor_of(rows.inputs[:PATHS], lambda features, curve: features @ curve.weights) * STEPS,
        ),
    }
    for name, (call, least) in cases.items():
        yield name, fastest(call), least, None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"default: all of {', '.join(SHAPES)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    table(
        [
            {"fleet": shape, "call": name, "ms": 1e3 * ours, "floor_ms": 1e3 * least, "ratio": ours / least, "error": e}
            for shape in arguments.shapes or SHAPES
            for name, ours, least, e in calls(*SHAPES[shape], arguments.seed)
        ],
        "Members x rows x state signals",
    )


if __name__ == "__main__":
    main()
