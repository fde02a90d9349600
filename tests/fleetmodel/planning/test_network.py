import numpy as np
import pytest

from fleetmodel.planning.network import Adam, activations, gradient, random_layers


def test_the_gradient_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    layers, x, slope = random_layers((3, 5, 4, 2), rng), rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    differences = []
    for layer in layers:
        for index in np.ndindex(layer.shape):
            losses = []
            for nudge in (1e-6, -2e-6, 1e-6):
                layer[index] += nudge
                losses.append((activations(layers, x)[-1] * slope).sum())
            differences.append((losses[0] - losses[1]) / 2e-6)
    assert gradient(layers, activations(layers, x), slope) == pytest.approx(differences, abs=1e-7)


def test_adam_fits_a_curve():
    adam = Adam(random_layers((1, 32, 1), np.random.default_rng(0)))
    x = np.linspace(-2, 2, 64, dtype=np.float32)[:, None]
    for _ in range(600):
        found = activations(adam.layers, x)
        adam.step(gradient(adam.layers, found, (found[-1] - np.sin(2 * x)) / len(x)), 0.01)
    assert np.abs(activations(adam.layers, x)[-1] - np.sin(2 * x)).mean() < 0.05
