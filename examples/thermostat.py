"""A heat pump that keeps its own thermostat until the operator switches it to the fleet's policy.

The operator creates the fleet and an enrolment token, and each home runs this program:

    fleetgp simulate homes --shadow --invite invitation
    python thermostat.py http://127.0.0.1:8000 invitation home-1
"""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from fleetclient import Device, DirectoryError, UnreachableError
from fleetsim.plants import Home

url, invitation, member = sys.argv[1:]
token = Path(invitation).read_text()
rng = np.random.default_rng(list(member.encode()))
home = Home.draw(rng).reset(rng)  # stands in for your sensors, forecasts and heat pump
reasons = Counter()


def thermostat(state, context):
    return {"power": 1.0 if state["air"] < context["lowest"] + 1 else 0.0}


with Device(url, fleet="homes", member=member, enrolment_token=token, directory=member) as device:
    with suppress(UnreachableError):  # optional: start on the newest policy if the server is there
        device.sync(timeout=30)
    while not home.over:
        state = {"air": home.state[0]}
        context = dict(zip(["outside", "price", "lowest"], home.context, strict=True))
        decision = device.decide(state, context, fallback=thermostat, forecast=home.forecast)
        home.step(decision.action)
        try:
            device.record(state, decision.action, {"air": home.state[0]}, context=context)
        except DirectoryError as error:  # a full disk or queue is no reason to stop heating
            print(error, file=sys.stderr)
        reasons[f"{decision.source} ({decision.reason})"] += 1
    device.sync()

for reason, steps in reasons.items():
    print(f"{steps} steps by the {reason}")
