"""The newcomers' error and the coverage of 95% intervals on simulated fleets, under each kind of sharing.

python -m benchmarks.accuracy
"""

import numpy as np

from benchmarks.fleets import FLEETS, seeds_from_arguments
from fleetmodel import FleetModel

MODELS = {
    "default": {},
    "latent": {"sharing": "latent"},
    "none": {"sharing": "none"},
    "pooled": {"sharing": "pooled"},
    "support by annealing": {"support_choice": "annealing"},
}


def measure(fleet, settings):
    model = FleetModel.fit(fleet.spec.with_model(**settings), fleet.rows)
    teachers = [name for name in fleet.rows if name not in fleet.newcomers]
    errors = fleet.error_of(model), fleet.error_of(model, teachers)
    return *errors, fleet.coverage(model, fleet.newcomers), fleet.coverage(model, teachers)


def main():
    seeds = seeds_from_arguments(__doc__)
    print(
        "| fleet | model | newcomers' error | others' error | newcomers covered | others covered |\n" + "|---" * 6 + "|"
    )
    for name in "20 pendulums", "20 cart-poles":
        for label, settings in MODELS.items():
            new, others, *covered = np.mean([measure(FLEETS[name](seed), settings) for seed in seeds], axis=0)
            print(f"| {name} | {label} | {new:.4f} | {others:.4f} | {covered[0]:.1%} | {covered[1]:.1%} |", flush=True)


if __name__ == "__main__":
    main()
