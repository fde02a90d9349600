"""How long planning and acting take, for every plant and each planner that can serve it, and for larger states.

`act` is timed on a real `Device` in active mode, along its own episodes. Each floor is the arithmetic that the
planner needs, done in bulk: its questions to the model in large batches, and its own matrix products or solves.
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.fleets import Chain
from benchmarks.timing import fastest
from fleetcli.terminal import table
from fleetclient import Device
from fleetmodel import FleetSpec, Rows
from fleetmodel.planning import Policy, ddqn, plan
from fleetmodel.spec.control import Planner
from fleetserver.process import ServerProcess
from fleetsim.plants import PLANTS, Mechanism

ACTS = 200


FLEETS = {name: kind.draw for name, kind in PLANTS.items()}
FLEETS |= {f"{size} tanks": partial(Chain.draw, size=size) for size in (2, 8, 20)}


class Recorder:
    """A predictor that keeps what it was asked."""

    def __init__(self, predictor):
        self.predictor, self.spec, self.asked = predictor, predictor.spec, defaultdict(list)

    def __getattr__(self, method):
        def ask(inputs, doubt=None):
            if doubt is not None:  # nothing new is asked
                return self.predictor.novelty(inputs, doubt)
            self.asked[method].append(inputs.copy())
            return getattr(self.predictor, method)(inputs)

        return ask

    def floor(self):
        """The seconds for the same questions, at the best rate of three batch sizes."""
        total = 0.0
        for method, parts in self.asked.items():
            inputs, ask = np.concatenate(parts), getattr(self.predictor, method)
            batches = [np.resize(inputs, (size, inputs.shape[1])) for size in (64, 256, 1024)]
            total += len(inputs) * min(fastest(partial(ask, batch)) / len(batch) for batch in batches)
        return total


def products(layers, rows):
    """The seconds for the matrix products that take so many rows through a network."""
    pairs = [(np.ones((1024, len(layer)), np.float32), layer.astype(np.float32)) for layer in layers]
    return fastest(lambda: [x @ layer for x, layer in pairs]) * rows / 1024


def own_arithmetic(strategy):
    """The seconds for a plan's own matrix work."""
    if strategy.planner == "ddqn":  # an update is 4 passes forward, and one back at twice the cost
        return products(strategy.layers, 6 * ddqn.rounds(strategy.discount, warm=False) * ddqn.UPDATES * ddqn.BATCH)
    if strategy.planner == "gp-policy-iteration":  # it takes about 8 evaluations
        matrix = np.random.default_rng(0).normal(size=(len(strategy.values),) * 2)
        return 8 * fastest(lambda: np.linalg.solve(matrix, strategy.values))
    return 0.0


def with_planner(spec, planner):
    control = spec.control.model_dump() | {"planner": planner, "mode": "active"}
    return FleetSpec.model_validate(spec.model_dump() | {"control": control})


def record(plant, rng):
    if isinstance(plant, Mechanism):
        return Rows.of(plant.spec, plant.sample(100, rng, 0.01))
    return Rows.join(plant.spec, [Rows.of(plant.spec, plant.reset(rng).run()) for _ in range(5)])


def time_acts(plant, device, rng):
    times, episode = [], plant.reset(rng)
    while len(times) < ACTS:
        if episode.over:
            episode = plant.reset(rng)
            device.reset()
        state, context, forecast = episode.state, episode.context, episode.forecast
        began = time.perf_counter()
        action = device.act(state, context, forecast=forecast, fallback=lambda *_, now=episode: plant.habit(now))
        times.append(time.perf_counter() - began)
        if plant.spec.model.history:
            device.record(state, action, episode.step(action).state, context=context)
        else:
            episode.step(action)
    return times


def measure(plant, rows, device, rng):
    predictor, stored = device.bundle.predictor, device.bundle.policy.plan
    planning, acting, episode = Recorder(predictor), Recorder(predictor), plant.reset(rng)
    plan(SimpleNamespace(predictor=planning, recent=rows), spec=stored.spec)
    Policy(stored, acting).act(episode.state, episode.context, episode.past, episode.forecast)
    seconds = fastest(lambda: plan(SimpleNamespace(predictor=predictor, recent=rows), spec=stored.spec), repeats=2)
    median, slow = np.percentile(time_acts(plant, device, rng), [50, 95])
    return {
        "plan_ms": 1000 * seconds,
        "plan_floor": 1000 * (planning.floor() + own_arithmetic(stored.strategy)) or None,
        "act_ms": 1000 * median,
        "act_p95": 1000 * slow,
        "act_floor": 1000 * acting.floor() or None,
        "p95_%_of_step": 100 * slow / plant.spec.step,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleets", nargs="*", metavar="FLEET", help=f"default: all of {', '.join(FLEETS)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments, results = parser.parse_args(), []
    with (
        TemporaryDirectory() as folder,
        ServerProcess(Path(folder), auto_refit=False) as server,
        server.admin() as admin,
    ):
        for name in arguments.fleets or FLEETS:
            rng = np.random.default_rng(arguments.seed)
            plants = {f"m{index}": FLEETS[name](rng) for index in range(16)}
            rows, plant = {member: record(each, rng) for member, each in plants.items()}, plants["m0"]
            admin.put_fleet(with_planner(plant.spec, "mpc"))  # so the refit waits for no plans
            admin.import_rows(name, rows)
            admin.refit(name)
            token = admin.rotate_token(name, "m0")
            for planner in get_args(Planner):
                try:
                    spec = with_planner(plant.spec, planner)
                except ValueError:
                    continue
                with (
                    Device(server.url, fleet=name, member="m0", token=token, directory=Path(folder, name)) as device,
                    threadpool_limits(1),
                ):
                    admin.put_fleet(spec)
                    admin.plan(name, "m0")
                    device.sync()
                    results.append({"fleet": name, "planner": planner} | measure(plant, rows["m0"], device, rng))
    table(results)


if __name__ == "__main__":
    main()
