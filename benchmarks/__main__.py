"""Time every feature through every interface that offers it: python -m benchmarks [NAME...]"""

import argparse
import subprocess
import sys

PARTS = {
    "model": ["library", "scale --seeds 2000"],
    "control": ["control"],
    "service": ["service rates", "service calls", "service planning"],
    "device": ["device"],
    "logs": ["logs read", "logs import", "logs evaluate", "logs dashboard"],
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(PARTS)}")
names = parser.parse_args().names or PARTS
if unknown := set(names) - PARTS.keys():
    parser.error(f"there is no benchmark {min(unknown)!r}")
for line in (line for name in names for line in PARTS[name]):
    print(f"\n$ python -m benchmarks.{line}", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{line}".split()], check=True)
