"""A server with a simulated fleet in it."""

import tempfile
import time
from contextlib import contextmanager

import numpy as np

from fleetmodel import Rows
from fleetserver.process import ServerProcess


@contextmanager
def serving(options, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(folder, database_url=options.database_url, **settings) as server,
        server.admin() as admin,
    ):
        try:
            yield server, admin
        finally:
            for fleet in list(admin.fleets()) if options.database_url else ():
                admin.delete_fleet(fleet.fleet)


def sampled(kind, members, rows, seed, spec=None):
    """Each member's rows, at 1% noise, with times."""
    rng, spec = np.random.default_rng(seed), spec or kind.spec
    noise = 0.01 * kind().spread
    log = {}
    for index in range(members):
        log[f"m{index}"] = own = Rows.of(spec, kind.draw(rng).sample(rows, rng))
        own.next_state[:] += noise * rng.standard_normal(own.next_state.shape)
        own.time[:] = 1.7e9 + (spec.step or 1) * np.arange(rows)
    return log


def load(admin, log):
    """Make the fleet of this log, and import it. Returns the fleet's name."""
    spec = next(iter(log.values())).spec
    admin.put_fleet(spec)
    admin.import_rows(spec.name, log)
    return spec.name


def batch(rows):
    return {name: getattr(rows, name).tolist() for name in ("state", "action", "next_state")}


def seconds(call, repeats=1):
    """The median."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def settle(admin):
    """Wait until no job is left."""
    while any(job.finished_at is None for job in admin.jobs(limit=20)):
        time.sleep(0.1)
