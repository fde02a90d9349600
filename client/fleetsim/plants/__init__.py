"""Simulated machines. Each class is a fleet, and each instance a member with its own hidden parameters."""

import numpy as np

from fleetsim.plants.cart_pole import CartPole
from fleetsim.plants.gates import Gates
from fleetsim.plants.home import Home
from fleetsim.plants.mountain_car import MountainCar
from fleetsim.plants.pendulum import Pendulum
from fleetsim.plants.plant import Episode, Mechanism, Plant, Step
from fleetsim.plants.wind_farm import WindFarm

PLANTS: dict[str, type[MountainCar | Gates | Pendulum | CartPole | WindFarm | Home]] = {
    plant.spec.name: plant for plant in (MountainCar, Gates, Pendulum, CartPole, WindFarm, Home)
}


def draw_member(name: str, rng: np.random.Generator) -> Plant:
    """A random member of one of the `PLANTS`, or a Gymnasium environment by a name such as `gym:CartPole-v1`."""
    if name.startswith("gym:"):
        from fleetsim.plants.gym import Gym

        return Gym(name.removeprefix("gym:"))
    if name not in PLANTS:
        raise ValueError(f"there is no plant {name!r}: choose one of {', '.join(PLANTS)}, or gym:ID")
    return PLANTS[name].draw(rng)


__all__ = [
    "PLANTS",
    "CartPole",
    "Episode",
    "Gates",
    "Home",
    "Mechanism",
    "MountainCar",
    "Pendulum",
    "Plant",
    "Step",
    "WindFarm",
    "draw_member",
]
