"""A home with a heat pump, to be kept comfortable at the lowest cost under a day and night tariff."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fleetmodel import FleetSpec, Transitions
from fleetmodel.arrays import Array
from fleetsim.plants.plant import Episode, Plant, Step, drift, integrate

HOURS = 0.25
DAY = 96
COMFORT = 20.0, 23.0


@dataclass(frozen=True)
class Home(Plant):
    """Air and walls as two capacitors, of which only the air is measured. The fields scale a typical home."""

    insulation: float = 1.0
    mass: float = 1.0
    heater: float = 1.0

    steps = 2 * DAY
    spec = FleetSpec.model_validate(
        {
            "name": "homes",
            "step": 900,
            "state": [{"name": "air", "low": 14, "high": 26, "unit": "°C"}],
            "action": [{"name": "power", "low": 0, "high": 1}],
            "context": [
                {"name": "outside", "unit": "°C"},
                {"name": "price", "unit": "per kWh", "dynamics": False},
                {"name": "lowest", "unit": "°C", "dynamics": False},
            ],
            "model": {"history": 2},
            "reward": {"kind": "quadratic", "linear": {"power": "price"}},
            "control": {"horizon": 48, "limits": {"air": ["lowest", COMFORT[1]]}},
        }
    )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(*rng.uniform(0.6, 1.4, 3).tolist())

    def worn(self, share: float) -> Self:
        return replace(self, heater=self.heater / (1 + share))

    @cached_property
    def response(self) -> Array:
        """The (2, 4) matrix from air, walls, outside and heat to the air and the walls one step later."""
        inner, windows, shell = 1.0, 0.05 / self.insulation, 0.1 / self.insulation  # kW/K
        flows = np.array([[-inner - windows, inner, windows, 1], [inner, -inner - shell, shell, 0]])
        rates = np.vstack([flows / (self.mass * np.array([[2.5], [15.0]])), np.zeros((2, 4))])  # kWh/K
        return integrate(lambda state: rates @ state, np.eye(4), HOURS, substeps=4)[:2]

    def heat(self, power: Array, outside: Array) -> Array:
        """In kW: 3 kW of electricity at full power, and a coefficient of performance of 3 at 0 °C."""
        return np.asarray(3 * self.heater * power * (3 + 0.06 * outside))

    def weather(self, rng: np.random.Generator, steps: int) -> Array:
        """A mild winter, from midnight on."""
        hour = np.arange(steps) % DAY * HOURS
        outside = 5 + 3 * np.cos((hour - 15) * np.pi / 12) + drift(rng, steps, memory=0.998, spread=3)
        price = np.where((hour >= 7) & (hour < 23), 0.35, 0.15)
        lowest = np.where((hour + HOURS >= 7) & (hour + HOURS <= 22), COMFORT[0], 16)  # at the end of the step
        return np.column_stack([outside, price, lowest])

    def start(self, rng: np.random.Generator) -> Array:
        walls = rng.uniform(18, 19)
        return np.array([walls + 1, walls])

    def move(self, state: Array, action: Array, context: Array) -> Step:
        reached = self.response @ np.concatenate([state, context[:1], self.heat(action, context[:1])])
        return Step(reached, -float(3 * self.heater * HOURS * action[0] * context[1]))

    def habit(self, episode: Episode) -> Array:
        """An on-off thermostat: 21 ± 0.5 °C from an hour before the day begins, and 17 °C at night."""
        setting = 21 if COMFORT[0] in (episode.context[2], episode.forecast[3, 2]) else 17
        was_on = bool(episode.actions) and episode.actions[-1][0] > 0.5
        return np.array([float(episode.state[0] < setting + (0.5 if was_on else -0.5))])

    @staticmethod
    def discomfort(episode: Transitions) -> float:
        """Degree-hours outside the comfortable range by day."""
        air = episode.next_state[episode.context[:, 2] == COMFORT[0], 0]
        return float(np.abs(air - air.clip(*COMFORT)).sum() * HOURS)
