"""The simulated fleets of the accuracy and speed benchmarks, and how a model is scored on them."""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fleetmodel import FleetSpec, Rows
from fleetsim.plants import CartPole, Mechanism, MountainCar, Pendulum, Step

NOISE = 0.01
QUERIES = 1000


@dataclass(frozen=True)
class Chain(Mechanism):
    """Tanks in a row, of which the first is filled by a valve with five positions."""

    size: int
    flow: float
    steps = 50

    @cached_property
    def spec(self):
        state = [{"name": f"level_{index}", "low": -1, "high": 1} for index in range(self.size)]
        return FleetSpec.model_validate(
            {
                "name": f"{self.size} tanks",
                "step": 1,
                "state": state,
                "action": [{"name": "valve", "values": [-1, -0.5, 0, 0.5, 1]}],
                "reward": {"kind": "quadratic", "weights": {signal["name"]: 1 for signal in state}},
            }
        )

    @classmethod
    def draw(cls, rng, size=2):
        return cls(size, rng.uniform(0.2, 0.4))

    def worn(self, share):
        return replace(self, flow=self.flow / (1 + share))

    def dynamics(self, state, action):
        return state + self.flow * np.tanh(np.hstack([action, state[:, :-1]]) - state)

    def start(self, rng):
        return rng.uniform(-0.5, 0.5, self.size)

    def move(self, state, action, context):
        return Step(self.dynamics(state[None], action[None])[0])


@dataclass(frozen=True)
class Fleet:
    spec: FleetSpec
    plants: dict
    rows: dict
    newcomers: list
    seed: int

    def fresh(self, name, noise=0.0, draw=0):
        """Transitions of a member that no model has seen."""
        rng = np.random.default_rng([self.seed, 1, list(self.plants).index(name), draw])
        return Rows.of(self.spec, self.plants[name].sample(QUERIES, rng, noise))

    def error(self, predict, names=None):
        """RMSE of `predict(name, rows)` against the noise-free plant, as a share of the spread of the change.

        It is averaged over signals and over `names`, by default the newcomers.
        """
        errors = []
        for name in names or self.newcomers:
            plant, rows = self.plants[name], self.fresh(name)
            misses = plant.difference(predict(name, rows), rows.next_state) / plant.spread
            errors.append(np.sqrt(np.mean(misses**2, axis=0)))
        return float(np.mean(errors))

    def error_of(self, model, names=None):
        return self.error(lambda name, rows: model.member(name).predict(rows.state, rows.action).mean, names)

    def coverage(self, model, names):
        """The share of noisy next states that fall in their 95% interval."""
        inside = []
        for name in names:
            rows = self.fresh(name, NOISE)
            p = model.member(name).predict(rows.state, rows.action)
            inside.append(np.abs(self.plants[name].difference(rows.next_state, p.mean)) <= p.high - p.mean)
        return float(np.mean(inside))


def fleet_of(plants, counts, newcomers, seed):
    rng = np.random.default_rng([seed, 0])
    named = {f"m{index}": plant for index, plant in enumerate(plants)}
    spec = plants[0].spec
    rows = {
        name: Rows.of(spec, plant.sample(count, rng, NOISE))
        for (name, plant), count in zip(named.items(), counts, strict=True)
    }
    return Fleet(spec, named, rows, list(named)[-newcomers:], seed)


def drawn(kind, seed, teachers=16, rows=100, newcomers=4):
    """Random members: teachers with many rows, and newcomers with 10 (cart-pole) or 5."""
    rng = np.random.default_rng([seed, 2])
    plants = [kind.draw(rng) for _ in range(teachers + newcomers)]
    return fleet_of(plants, [rows] * teachers + [10 if kind is CartPole else 5] * newcomers, newcomers, seed)


FLEETS = {
    "3 cars": lambda seed: fleet_of([MountainCar(mass) for mass in (1.1, 5.0, 1.0)], [300, 300, 20], 1, seed),
    "20 pendulums": lambda seed: drawn(Pendulum, seed),
    "20 cart-poles": lambda seed: drawn(CartPole, seed),
    "200 pendulums": lambda seed: drawn(Pendulum, seed, teachers=190, newcomers=10),
}


def seeds_from_arguments(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(2000, 2005))
    return parser.parse_args().seeds
