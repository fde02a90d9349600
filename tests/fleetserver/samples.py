"""A small fleet of carts that differ in how hard a push moves them."""

import numpy as np

from fleetmodel import FleetSpec, Rows, Transitions

GAINS = {"light": 0.3, "medium": 0.2, "heavy": 0.1}
GOAL = {"kind": "goal", "goal": {"x": 0.5}, "width": 0.2}
QUADRATIC = {"kind": "quadratic", "goal": {"x": 0.5}, "weights": {"x": 1.0}}
QUERY = {"state": [0.1], "action": [0.5]}
EPOCH = 1.7e9


def spec_of(name, **changes):
    signals = {"state": [{"name": "x", "low": -1, "high": 1}], "action": [{"name": "u", "low": -1, "high": 1}]}
    return FleetSpec.model_validate({"name": name, "step": 1.0, **signals, "model": {"support": 12}, **changes})


def drive(count, gain=0.2, seed=0, start=None, noise=0.003):
    """Random steps, one a second from `start` if that is given."""
    rng = np.random.default_rng(seed)
    state, action = rng.uniform(-1, 1, (2, count, 1))
    next_state = 0.95 * state + gain * action + noise * rng.normal(size=(count, 1))
    return Transitions(
        state=state, action=action, next_state=next_state, time=None if start is None else start + np.arange(count)
    )


def rows_of(count, spec=None, **options):
    return Rows.of(spec or spec_of("carts"), drive(count, **options))


def as_json(rows):
    return {name: getattr(rows, name).tolist() for name in ("state", "action", "next_state")}


def populate(admin, name, count=40, fit=True, **changes):
    """Make the fleet with its three members, and return their tokens."""
    admin.put_fleet(spec_of(name, **changes))
    tokens = {member: admin.add_member(name, member) for member in GAINS}
    for seed, (member, gain) in enumerate(GAINS.items()):
        admin.send(name, member, drive(count, gain, seed))
    if fit:
        admin.refit(name, timeout=120)
    return tokens


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
