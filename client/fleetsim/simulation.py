"""A simulated fleet against a real server, in which members join late, wear out and go offline on request."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from fleetclient import RefusedError, UnreachableError
from fleetmodel import FleetSpec
from fleetsim.machine import Cable, Machine
from fleetsim.plants import Plant, draw_member
from fleetsim.site import Site

WEAR = 0.3


@dataclass(frozen=True)
class Scenario:
    """At step `after`, the first `worn` members wear by 30%, the next `offline` go offline for as many steps again,
    and the last `late` join. `plant` is a name that `draw_member` takes.
    """

    plant: str
    members: int = 10
    late: int = 0
    worn: int = 0
    offline: int = 0
    after: int = 300
    prefix: str = "sim"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.members < 1 or min(self.late, self.worn, self.offline, self.after, self.seed) < 0:
            raise ValueError("a simulation needs a member, and none of its numbers can be negative")
        if self.late + self.worn + self.offline > self.members:
            raise ValueError(f"late, worn and offline add up to more than the {self.members} members")
        if self.worn:
            self.draw(self.prefix).worn(WEAR)  # a plant that cannot wear out says so before the start

    @property
    def names(self) -> list[str]:
        return [f"{self.prefix}-{number}" for number in range(1, self.members + 1)]

    def draw(self, name: str) -> Plant:
        """A member's plant depends on its name and the seed alone, so it is the same machine after a restart."""
        return draw_member(self.plant, np.random.default_rng([self.seed, *name.encode()]))

    def spec(self, fleet: str | None = None, shadow: bool = False) -> FleetSpec:
        """The plant's spec. Nothing can break in a simulation, so its policies act unless told otherwise."""
        fields = self.draw(self.prefix).spec.model_dump()
        fields["control"]["mode"] = "shadow" if shadow else "active"
        return FleetSpec.model_validate(fields | {"name": fleet or fields["name"]})


class Simulation:
    """Every member is a `Machine` with its own `Device`, and all of them step in turn.

    `luck` seeds the episodes. By default they are new at every start, since replayed rows would count as new evidence.
    """

    def __init__(self, scenario: Scenario, site: Site, luck: int | None = None) -> None:
        self._scenario, self._site, self._rng = scenario, site, np.random.default_rng(luck)
        self.machines: dict[str, Machine] = {}
        self.cables: dict[str, Cable] = {}
        self.steps = 0

    def step(self) -> list[str]:
        """One step of every member, and the news of it."""
        news = list(self._unfold())
        for machine in self.machines.values():
            if isinstance(refusal := machine.device.error, RefusedError):
                raise refusal
            machine.step()
        self.steps += 1
        return news

    def run(self, rate: float, steps: int | None = None) -> Iterator[list[str]]:
        """At most `rate` steps a second, for ever unless `steps` is given."""
        while steps is None or self.steps < steps:
            due = time.monotonic() + 1 / rate
            yield self.step()
            time.sleep(max(due - time.monotonic(), 0))

    def close(self) -> None:
        """Reconnect every member and send its last rows, unless the server is out of reach."""
        try:
            for name, machine in self.machines.items():
                self.cables[name].plugged_in = True
                with suppress(RefusedError):
                    machine.device.sync(timeout=5)
        except UnreachableError:
            pass
        finally:
            for machine in self.machines.values():
                machine.device.close(timeout=0.1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _unfold(self) -> Iterator[str]:
        scenario = self._scenario
        if self.steps not in (0, scenario.after, 2 * scenario.after):
            return
        names, early = scenario.names, scenario.members - scenario.late
        offline = names[scenario.worn : scenario.worn + scenario.offline]
        if self.steps == 0:
            for name in names[:early]:
                self._join(name)
        if self.steps == scenario.after:
            for name in names[: scenario.worn]:
                self.machines[name].plant = self.machines[name].plant.worn(WEAR)
                yield f"{name} wears out"
            for name in offline:
                self.cables[name].plugged_in = False
                yield f"{name} goes offline"
            for name in names[early:]:
                self._join(name)
                yield f"{name} joins"
        if self.steps == 2 * scenario.after:
            for name in offline:
                self.cables[name].plugged_in = True
                yield f"{name} is back online"

    def _join(self, name: str) -> None:
        plant = self._scenario.draw(name)
        device, self.cables[name] = self._site.connect(name)
        self.machines[name] = Machine(plant, device, self._rng.spawn(1)[0])
