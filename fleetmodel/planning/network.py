"""A small neural network of rectified linear units, and Adam to train it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fleetmodel.arrays import Array

Layers = Sequence[Array]
"""Each is (inputs + 1, outputs), with the bias in its last row."""


def random_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[Array]:
    """He's initialisation, with the first layer's kinks spread over inputs of size 1, and outputs near 0."""
    layers = [rng.normal(0, np.sqrt(2 / before), (before + 1, after)) for before, after in pairwise(sizes)]
    layers[-1] *= 0.01
    return layers


def activations(layers: Layers, x: Array) -> list[Array]:
    """`x`, and what comes out of each layer."""
    found = [x]
    for layer in layers:
        x = x @ layer[:-1]
        x += layer[-1]
        found.append(x if layer is layers[-1] else np.maximum(x, 0, out=x))
    return found


def gradient(layers: Layers, found: Sequence[Array], slope: Array) -> Array:
    """A loss's gradient by all weights, in one vector, from the `activations` and its `slope` by the outputs."""
    parts: list[Array] = []
    for layer, x in zip(reversed(layers), reversed(found[:-1]), strict=True):
        parts[:0] = (x.T @ slope).ravel(), slope.sum(axis=0)
        if layer is not layers[0]:
            slope = (slope @ layer[:-1].T) * (x > 0)
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Units:
    """Training sees observations and values of size 1: (observation - centre) / scale and (value - level) / span."""

    centre: Array
    scale: Array
    level: float
    span: float

    def inverse(self) -> "Units":
        return Units(-self.centre / self.scale, 1 / self.scale, -self.level / self.span, 1 / self.span)

    def absorb(self, layers: Layers) -> tuple[Array, ...]:
        """The network that does in the user's units what `layers` do in these."""
        first, *hidden, last = (layer.astype(float) for layer in layers)
        first[:-1] /= self.scale[:, None]
        first[-1] -= self.centre @ first[:-1]
        last *= self.span
        last[-1] += self.level
        return first, *hidden, last


class Adam:
    """Holds a copy of `layers` in single precision, and moves it downhill."""

    def __init__(self, layers: Layers) -> None:
        self._weights: NDArray[Any] = np.concatenate([layer.ravel() for layer in layers]).astype(np.float32)
        parts = np.split(self._weights, np.cumsum([layer.size for layer in layers])[:-1])
        self.layers: Layers = [part.reshape(layer.shape) for part, layer in zip(parts, layers, strict=True)]
        self._mean, self._square = np.zeros((2, len(self._weights)), np.float32)
        self._steps = 0

    def step(self, slope: Array, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (slope - self._mean + 1e-20)  # a dead unit's moments would decay into slow subnormals
        self._square += 0.01 * (slope * slope - self._square + 1e-20)
        rate *= (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self._weights -= rate * self._mean / (np.sqrt(self._square) + 1e-7)
