"""A car's control loop. Start `fleetgp serve` in the same folder first."""

from pathlib import Path

import numpy as np

from fleetclient import Admin, Device
from fleetsim.plants import MountainCar

url = "http://127.0.0.1:8000"
car, rng = MountainCar(), np.random.default_rng(0)  # stands in for your machine

with Admin(url, Path("fleetgp-data/admin-token").read_text()) as admin:
    admin.put_fleet(car.spec)  # or FleetSpec.load("fleet.toml")
    invitation = admin.create_enrolment_token("mountain-car").token

    with Device(url, fleet="mountain-car", member="car-1", enrolment_token=invitation) as device:
        for _ in range(15):
            episode = car.reset(rng)
            while not episode.over:
                state = episode.state
                action = device.act(state, fallback=lambda state, context: rng.uniform(-1, 1))
                device.record(state, action, episode.step(action).state)  # on disk when it returns
            device.reset()

        device.sync()
        admin.refit("mountain-car")  # the server also does this by itself
        device.sync()
        print(device.predict([-0.5, 0.0], [1.0]).mean.round(2))  # on the device, also offline
