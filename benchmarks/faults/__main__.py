"""python -m benchmarks.faults --database postgresql --rows 100000 --faults 200"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.faults.run import FaultRun
from fleetcli.terminal import note, table
from tests.postgres import Postgres

parser = argparse.ArgumentParser(prog="python -m benchmarks.faults")
parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
parser.add_argument("--rows", type=int, default=100_000)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()

with ExitStack() as stack:
    began, directory = time.monotonic(), Path(stack.enter_context(tempfile.TemporaryDirectory()))
    postgres = stack.enter_context(closing(Postgres())) if arguments.database == "postgresql" else None
    run = stack.enter_context(FaultRun(directory, postgres, seed=arguments.seed))
    run.start()
    run.strike(arguments.faults, arguments.rows, note)
    found = run.audit()
table([{"fault": kind, "times": times} for kind, times in sorted(run.struck.items())], "Faults")
table([{"recorded": run.recorded, **found, "seconds": round(time.monotonic() - began)}], "Rows")
sys.exit(any(found.values()))
