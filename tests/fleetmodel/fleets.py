"""Small fleets with known dynamics."""

import numpy as np

from fleetmodel import FleetSpec, Rows, Transitions


def spec_with(**model):
    return FleetSpec.model_validate({"name": "sleds", "state": ["speed"], "action": ["push"], "model": model})


SPEC = spec_with()


def sled(gain, speed, push, drag=0.5):
    """The next speed."""
    return speed + gain * push - drag * np.sin(2 * speed)


def sled_rows(gain, count, seed=0, noise=0.01, drag=0.5, speeds=(-1, 1), spec=SPEC, **columns):
    rng = np.random.default_rng([seed, count, abs(round(1000 * gain))])
    speed, push = rng.uniform(*speeds, (count, 1)), rng.uniform(-1, 1, (count, 1))
    reached = sled(gain, speed, push, drag) + noise * rng.standard_normal((count, 1))
    return Rows.of(spec, Transitions(state=speed, action=push, next_state=reached, **columns))


GAINS = {f"sled-{index}": gain for index, gain in enumerate([0.5, 0.7, 0.8, 0.9, 1.0, 1.1, 1.3, 1.5])}


def sleds(count=60, seed=0):
    return {name: sled_rows(gain, count, seed) for name, gain in GAINS.items()}


def predicted(member, rows):
    return member.predict(rows.state, rows.action, rows.context, rows.past)


def error(member, gain, **options):
    """RMSE against the noise-free sled, on fresh inputs."""
    rows = sled_rows(gain, 300, seed=99, noise=0, **options)
    return np.sqrt(np.mean((predicted(member, rows).mean - rows.next_state) ** 2))


def coverage(member, gain, noise=0.01):
    rows = sled_rows(gain, 1000, seed=98, noise=noise)
    p = predicted(member, rows)
    return np.mean((p.low <= rows.next_state) & (rows.next_state <= p.high))


def driven(spec, gain, steps, seed, noise=0.01):
    """Consecutive steps of a sled whose push takes effect half now and half a step later."""
    rng = np.random.default_rng(seed)
    push, speed = rng.uniform(-1, 1, steps + 1), np.zeros(steps + 2)
    for step in range(1, steps + 1):
        speed[step + 1] = (
            sled(gain, 0.7 * speed[step], (push[step] + push[step - 1]) / 2) + noise * rng.standard_normal()
        )
    signals = np.column_stack([speed[:-1], push])
    return Rows.of(spec, Transitions(state=speed[1:-1], action=push[1:], next_state=speed[2:], past=signals[:-1, None]))
