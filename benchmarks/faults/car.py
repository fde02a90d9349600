"""A mountain car in a process of its own, which tells on standard output what it has recorded.

Each row carries a serial number as its reward, which the spec's goal reward does not read.
"""

import itertools
import json
import logging
import os
import select
import subprocess
import sys
import threading

import numpy as np

from fleetclient import Device, DirectoryError
from fleetsim.plants import MountainCar

SERIALS_PER_LIFE = 10**7
RATE = 100


class Car:
    """The process as the fault run sees it, through all of its lives."""

    def __init__(self, url, fleet, name, token, directory):
        self.name, self.directory = name, directory
        self._arguments = [url, fleet, name, token, str(directory)]
        self.recorded, self.refused, self.reasons, self.log = {}, [], [], []
        self.lives = 0

    def start(self):
        self.lives += 1
        command = [sys.executable, "-m", __name__, *self._arguments, str(self.lives)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def stop(self):
        """It sends what waits, and ends."""
        self.process.stdin.close()
        self._listener.join()
        self.process.stdout.close()
        return self.process.wait()

    def kill(self):
        self.process.kill()
        self.stop()

    def _listen(self):
        for line in self.process.stdout:
            if not line.startswith("["):
                self.log.append(line)
                continue
            serial, row, reason, error = json.loads(line)
            self.reasons.append(reason)
            if error:
                self.refused.append((serial, error))
            else:
                self.recorded[serial] = row


def drive(url, fleet, name, token, directory, life):
    logging.basicConfig(format="%(levelname)s %(message)s")
    rng = np.random.default_rng([int(life), *name.encode()])
    plant = MountainCar.draw(np.random.default_rng(list(name.encode())))
    options = {"enrolment_token": token, "directory": directory, "send_every": 0.05, "poll_every": 1.0}
    with Device(url, fleet=fleet, member=name, **options) as device:
        for serial in itertools.count(int(life) * SERIALS_PER_LIFE):
            state = rng.uniform(-1, 1, 2)
            decision = device.decide(state, fallback=lambda *_: rng.uniform(-1, 1, 1))
            next_state = plant.dynamics(state[None], decision.action[None])[0] + rng.normal(0, 0.005, 2)
            try:
                device.record(state, decision.action, next_state, reward=serial)
                error = None
            except DirectoryError as refusal:
                error = str(refusal)
            row = [*state, *decision.action, *next_state]
            os.write(1, f"{json.dumps([serial, row, decision.reason, error])}\n".encode())
            if select.select([sys.stdin], [], [], 1 / RATE)[0]:
                return device.sync(timeout=300)
    return None


if __name__ == "__main__":
    drive(*sys.argv[1:])
