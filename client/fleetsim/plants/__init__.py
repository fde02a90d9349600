"""Simulated machines. Each class is a fleet, and each instance a member with its own hidden parameters."""

from fleetsim.plants.cart_pole import CartPole
from fleetsim.plants.mountain_car import MountainCar
from fleetsim.plants.pendulum import Pendulum
from fleetsim.plants.plant import Episode, Mechanism, Plant, Step

PLANTS: dict[str, type[Plant]] = {plant.spec.name: plant for plant in (MountainCar, Pendulum, CartPole)}

__all__ = ["PLANTS", "CartPole", "Episode", "Mechanism", "MountainCar", "Pendulum", "Plant", "Step"]
