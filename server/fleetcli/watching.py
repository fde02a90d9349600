"""A running simulation, as the terminal shows it."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from fleetcli.terminal import counted, note
from fleetserver.open_files import allow_open_files

if TYPE_CHECKING:
    from fleetsim.simulation import Simulation

REPORT_EVERY = 10.0


def watch(simulation: "Simulation", rate: float, steps: int | None = None) -> None:
    """Run until `steps`, Ctrl-C or SIGTERM, with a line for each event and one on the fleet every ten seconds."""
    allow_open_files()  # each device holds three
    report_at, taken, by_policy = time.monotonic() + REPORT_EVERY, 0, 0
    with suppress(KeyboardInterrupt), interruptible():
        for news in simulation.run(rate, steps):
            for event in news:
                note(f"step {simulation.steps - 1}: {event}")
            if time.monotonic() < report_at or not (machines := simulation.machines.values()):
                continue
            totals = sum(machine.steps for machine in machines), sum(machine.policy_steps for machine in machines)
            version = max(bundle.model_version if (bundle := machine.device.bundle) else 0 for machine in machines)
            returns = [machine.last_return for machine in machines if machine.last_return is not None]
            facts = [
                counted(totals[0], "transition"),
                f"model version {version}" if version else "no model yet",
                f"policies chose {(totals[1] - by_policy) / (totals[0] - taken):.0%} of the latest actions",
                *([f"mean return {sum(returns) / len(returns):.4g}"] if returns else []),
            ]
            note(f"step {simulation.steps}: {', '.join(facts)}")
            report_at, (taken, by_policy) = time.monotonic() + REPORT_EVERY, totals


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM does what Ctrl-C does, so that the last rows are sent and temporary files removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
