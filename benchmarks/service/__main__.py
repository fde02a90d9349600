"""python -m benchmarks.service PART: see docs/benchmarks/service.md."""

import argparse
import importlib

PARTS = "rates", "calls", "planning", "cluster", "soak"

parser = argparse.ArgumentParser(prog="python -m benchmarks.service")
parsers = parser.add_subparsers(required=True)
for name in PARTS:
    part = importlib.import_module(f"benchmarks.service.{name}")
    own = parsers.add_parser(name, help=part.__doc__.partition("\n")[0], description=part.__doc__)
    own.add_argument("--seed", type=int, default=100)
    own.add_argument("--database-url", help="an empty PostgreSQL database, in place of SQLite")
    part.add_options(own)
    own.set_defaults(run=part.run)
options = parser.parse_args()
options.run(options)
