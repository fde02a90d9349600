"""Running `fleetgp` inside the test's process, and a small log to run it on."""

import json

import numpy as np
import polars as pl

from fleetcli.main import main

SPEC = """
name = "tanks"
state = [{ name = "level", unit = "m" }]
action = [{ name = "pump", low = 0, high = 1 }]

[model]
history = 1
"""


def fleetgp(capsys, *words):
    """The exit code, standard output and standard error."""
    try:
        code = main([str(word) for word in words])
    except SystemExit as stop:
        code = stop.code
    return code, *capsys.readouterr()


def result(capsys, *words):
    code, out, err = fleetgp(capsys, *words, "--json")
    assert code == 0, err
    return json.loads(out)


def failure(capsys, *words):
    """The one line of a command that fails."""
    code, out, err = fleetgp(capsys, *words)
    assert (code, out) == (1, "")
    (line,) = [line for line in err.splitlines() if line.startswith("fleetgp: ")]
    assert err.endswith(line + "\n")
    return line


def tanks(names=("a", "b", "c"), steps=150, seed=0, pump=lambda level, rng: rng.uniform()):
    """A log of tanks that drain through holes of different sizes, once a minute from 2024 on."""
    rng, rows = np.random.default_rng(seed), []
    for name, hole in zip(names, np.linspace(0.2, 0.3, len(names)), strict=True):
        level = 1.0
        for step in range(steps):
            rows.append((name, 1_704_067_200 + 60 * step, level, flow := pump(level, rng)))
            level += 0.5 * flow - hole * level**0.5 + rng.normal(0, 0.005)
            level = max(level, 0.0)
    return pl.DataFrame(rows, ["member", "time", "level", "pump"], orient="row")
