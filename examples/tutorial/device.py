"""The program on oven 8, for one simulated hour. It finds its token in the file oven-8.token."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
from ovens import Oven

from fleetclient import Device


def thermostat(state: list[float], context: list[float]) -> list[float]:
    """The controller that the oven came with."""
    return [100 if state[0] < 180 else 0]


url, token = os.environ.get("FLEETGP_URL", "http://127.0.0.1:8000"), Path("oven-8.token").read_text().strip()
oven, ambient, misses, sources = Oven(8), 24.0, [], Counter()

with Device(url, fleet="ovens", member="oven-8", token=token, directory="fleet-state") as device:
    device.sync(timeout=30)
    for _ in range(60):
        state = [oven.temperature]
        decision = device.decide(state, context=[ambient], fallback=thermostat)
        reached = oven.run_a_minute(decision.action[0], ambient)
        device.record(state, decision.action, [reached], context=[ambient])
        misses.append(abs(reached - 180))
        sources[decision.source] += 1
    device.sync(timeout=30)

source, minutes = sources.most_common(1)[0]
print(f"The {source} acted for {minutes} of 60 minutes. Once warm, the oven was {np.mean(misses[15:]):.1f} °C off.")
