"""The runner's process, as `Supervisor` starts it."""

import json
import os
import sys
import threading

from fleetserver.jobs.runner import Runner
from fleetserver.jobs.workers import workers_for
from fleetserver.logs import start_logging
from fleetserver.settings import Settings
from fleetserver.storage.database import Database

settings = Settings(**json.loads(sys.stdin.buffer.readline()))
start_logging(settings.log_level)
if hasattr(os, "nice"):
    os.nice(5)  # workers inherit it, so requests always come first
runner = Runner(settings, Database(settings.database), workers_for(settings))
threading.Thread(target=runner.run, daemon=True).start()
while os.read(sys.stdin.fileno(), 4096):
    runner.wake()
runner.stop()
