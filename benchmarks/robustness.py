"""What odd members, outliers and changes do to a fleet of 20 pendulums.

python -m benchmarks.robustness
"""

from dataclasses import replace

import numpy as np

from benchmarks.fleets import FLEETS, NOISE, seeds_from_arguments
from fleetmodel import FleetModel, Rows, Transitions
from fleetsim.plants import Pendulum


class Stranger(Pendulum):
    """It has a pendulum's signals and nothing else of one."""

    def dynamics(self, state, action):
        angle, speed, torque = *state.T, action[:, 0]
        return state + np.column_stack([0.6 * np.cos(angle + torque), 1.5 * np.sin(speed / 3) * np.cos(angle)])


def unrelated_member(fleet):
    """Its error in the fleet over its error alone, and the others' error over that without it."""
    fleet, spec = replace(fleet, plants={**fleet.plants, "odd": Stranger()}), fleet.spec
    odd = {"odd": fleet.fresh("odd", NOISE, draw=1)[:100]}
    joint, alone, without = (FleetModel.fit(spec, rows) for rows in ({**fleet.rows, **odd}, odd, fleet.rows))
    return {
        "unrelated member: its error / alone": fleet.error_of(joint, odd) / fleet.error_of(alone, odd),
        "unrelated member: the others' error / without it": ratio(fleet, joint, without, fleet.rows),
    }


def garbage(fleet):
    """Two of the 20 members send noise in place of their next states."""
    rng, (first, second, *others) = np.random.default_rng(fleet.seed), fleet.rows
    spoilt = dict(fleet.rows)
    for name, size in (first, 1), (second, 100):
        rows = fleet.rows[name]
        spoilt[name] = Transitions(
            state=rows.state, action=rows.action, next_state=rng.normal(0, 3 * size, rows.state.shape)
        )
    model, clean = FleetModel.fit(fleet.spec, spoilt), FleetModel.fit(fleet.spec, fleet.rows)
    return {
        "a tenth sends garbage: the others' error / clean": ratio(fleet, model, clean, others),
        "a tenth sends garbage: members flagged rightly": len(model.flagged.keys() & {first, second}),
        "a tenth sends garbage: members flagged falsely": len(model.flagged.keys() - {first, second}),
    }


def outliers(fleet):
    """3% of every teacher's rows are off by about the spread of the change."""
    rng, spoilt = np.random.default_rng(fleet.seed), dict(fleet.rows)
    for name in sorted(fleet.rows.keys() - fleet.newcomers):
        spoilt[name] = rows = Rows(fleet.spec, fleet.rows[name].values.copy())
        rows.next_state[rng.permutation(len(rows))[:3]] += fleet.plants[name].spread * rng.standard_normal((3, 2))
    model, clean = FleetModel.fit(fleet.spec, spoilt), FleetModel.fit(fleet.spec, fleet.rows)
    return {"3% outliers: error / clean": ratio(fleet, model, clean, fleet.rows)}


def changes(fleet):
    """Each teacher in turn gets 30% heavier, and the rows since arrive one by one. Or it goes on as it was."""
    model, teachers = (
        FleetModel.fit(fleet.spec, fleet.rows),
        [name for name in fleet.rows if name not in fleet.newcomers],
    )
    worn = replace(fleet, plants={name: replace(plant, mass=1.3 * plant.mass) for name, plant in fleet.plants.items()})
    delays, after = [], model
    for name in teachers:
        rows = worn.fresh(name, NOISE, draw=1)
        delays.append(next((n for n in range(1, 200) if model.member(name).update(rows[:n]).changes), 200))
        after = after.update(name, rows[:50])
    alarms = [len(model.member(name).update(fleet.fresh(name, NOISE, draw=1)).changes) for name in fleet.rows]
    old = fleet.error_of(model, teachers)
    return {
        "30% more mass: rows until it is reported, mean": np.mean(delays),
        "30% more mass: share reported within 20 rows": np.mean(np.array(delays) <= 20),
        "30% more mass: error after 50 rows / before": worn.error_of(after, teachers) / old,
        "no change: false alarms in 10,000 rows": np.mean(alarms) * 10,
    }


def ratio(fleet, model, reference, names):
    return fleet.error_of(model, names) / fleet.error_of(reference, names)


def main():
    seeds = seeds_from_arguments(__doc__)
    print("| case | mean | lowest | highest |\n|---|---|---|---|")
    for case in unrelated_member, garbage, outliers, changes:
        runs = [case(FLEETS["20 pendulums"](seed)) for seed in seeds]
        for label in runs[0]:
            values = [run[label] for run in runs]
            print(f"| {label} | {np.mean(values):.2f} | {min(values):.2f} | {max(values):.2f} |", flush=True)


if __name__ == "__main__":
    main()
