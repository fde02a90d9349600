"""The faults, each struck at live traffic and then repaired, and the audit."""

import random
import resource
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

import psutil

from benchmarks.faults.car import Car
from benchmarks.faults.proxy import TARGETS, Proxy
from fleetserver.process import ServerProcess
from fleetsim.simulation import Scenario
from fleetsim.site import invite

FLEET = "cars"
PATIENCE = 180


def until(condition, what):
    """It counts its looks rather than the clock, so a long run can be suspended."""
    for _ in range(20 * PATIENCE):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError(f"waited {PATIENCE} s for {what}")


@contextmanager
def disk_full(processes):
    """The kernel refuses every write of these processes to a file."""
    before = {process: process.rlimit(resource.RLIMIT_FSIZE) for process in processes}
    for process, (_, hard) in before.items():
        process.rlimit(resource.RLIMIT_FSIZE, (0, hard))
    try:
        yield
    finally:
        for process, limits in before.items():
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, limits)


class FaultRun(ExitStack):
    """A server on SQLite, or on a `postgres` cluster, and so many `cars` that reach it through a proxy."""

    def __init__(self, directory, postgres=None, cars=4, seed=0, **settings):
        super().__init__()
        self._directory, self._postgres, self._count, self._settings = directory, postgres, cars, settings
        self._random = random.Random(seed)
        self.struck = Counter()
        self.faults = {
            "kill -9 of the API": self._kill_api,
            "kill -9 of a worker": self._kill_worker,
            "kill -9 of a device": self._kill_device,
            **{harm: lambda harm=harm: self._harm_traffic(harm) for harm in TARGETS},
            "torn bundle": self._tear_bundle,
            "full disk of a device": self._fill_device,
            **({"database restart": self._restart_database} if postgres else {"full disk of the API": self._fill_api}),
        }

    def start(self):
        settings = {"workers": 1, "lease": 2} | self._settings
        if self._postgres:
            settings["database_url"] = self._postgres.new_database()
        self.server = self.enter_context(ServerProcess(self._directory / "server", **settings))
        self.admin = self.enter_context(self.server.admin())
        self._proxy = self.enter_context(Proxy(self.server.port))
        token = invite(self.admin, Scenario("mountain-car").spec(FLEET))
        names = [f"car-{number}" for number in range(self._count)]
        self.cars = [Car(self._proxy.url, FLEET, name, token, self._directory / name) for name in names]
        for car in self.cars:
            car.start()
            self.callback(car.kill)
        until(lambda: self._stored() >= 50 * self._count, "the first rows")
        self.admin.refit(FLEET)
        for car in self.cars:
            self._await_policy(car)
        self._unaided_since = {car: len(car.reasons) for car in self.cars}

    @property
    def recorded(self):
        return sum(len(car.recorded) for car in self.cars)

    def strike(self, count, rows, report=lambda _: None):
        """Strike `count` faults, every kind in turn, spread over the recording of at least so many `rows`."""
        kinds = []
        for number in range(1, count + 1):
            kinds = kinds or self._random.sample(list(self.faults), len(self.faults))
            self.faults[kind := kinds.pop()]()
            self.struck[kind] += 1
            stored, due = self._stored(), rows * number / count
            until(lambda: self._stored() > stored and self.recorded >= due, f"uploads after a {kind}")  # noqa: B023
            report(f"{number}: {kind}, {self.recorded} rows")

    def audit(self):
        """Stop the cars, and compare what they recorded with what the server holds."""
        found = Counter(dict.fromkeys(["lost", "twice", "altered", "out of order", "refused yet stored"], 0))
        for car in self.cars:
            if car.stop():
                raise RuntimeError(f"{car.name} failed: {''.join(car.log[-20:])}")
            serials, stored = [], {}
            for serial, row in self._rows(car.name):
                serials.append(serial)
                stored[serial] = row
            found["lost"] += len(car.recorded.keys() - stored.keys())
            found["twice"] += len(serials) - len(stored)
            found["altered"] += sum(stored.get(serial, row) != row for serial, row in car.recorded.items())
            found["out of order"] += serials != sorted(serials)
            found["refused yet stored"] += sum(serial in stored for serial, _ in car.refused)
            found["steps without a policy"] += car.reasons[self._unaided_since[car] :].count("no policy")
        self.admin.refit(FLEET)
        in_service = next(version for version in self.admin.versions(FLEET))
        found["not in the last fit"] = self._stored() - in_service.transitions
        return dict(found)

    def _rows(self, member):
        for offset in range(0, self.admin.member(FLEET, member).transitions, 1000):
            page = self.admin.rows(FLEET, member, start=offset)
            for serial, *parts in zip(page.reward, page.state, page.action, page.next_state, strict=True):
                yield int(serial), [value for part in parts for value in part]

    def _stored(self):
        return self.admin.fleet(FLEET).transitions

    def _cars_go_on(self):
        """A fault is repaired only after every car has acted twenty times more."""
        due = {car: len(car.reasons) + 20 for car in self.cars}
        until(lambda: all(len(car.reasons) >= steps for car, steps in due.items()), "every car to go on acting")

    def _await_policy(self, car):
        steps = len(car.reasons)
        until(lambda: "active" in car.reasons[steps:], f"a policy on {car.name}")

    def _kill_api(self):
        self.server.kill()
        self._cars_go_on()
        self.server.start()

    def _kill_worker(self):
        """Any process below the API, in the middle of a refit."""
        job = self.admin.refit(FLEET, wait=False).job
        until(lambda: self.admin.job(job).status != "queued", "a refit to start")
        with suppress(psutil.NoSuchProcess):
            self._random.choice(psutil.Process(self.server.pid).children(recursive=True)).kill()
        self._cars_go_on()

    def _kill_device(self):
        car = self._random.choice(self.cars)
        car.kill()
        car.start()
        self._cars_go_on()

    def _restart_database(self):
        self._postgres.stop()
        self._cars_go_on()
        self._postgres.start()

    def _harm_traffic(self, harm):
        self._proxy.harm = harm
        until(lambda: self._proxy.harm is None, f"traffic for a {harm}")

    def _tear_bundle(self):
        car = self._random.choice(self.cars)
        car.kill()
        file, lines = car.directory / "bundle.bin", len(car.log)
        file.write_bytes(file.read_bytes()[: self._random.randrange(file.stat().st_size)])
        steps = len(car.reasons)
        car.start()
        self._await_policy(car)
        until(lambda: "bundle.bin is damaged" in "".join(car.log[lines:]), "the torn bundle to be reported")
        aided = car.reasons.index("active", steps)
        car.reasons[steps:aided] = ["torn bundle"] * (aided - steps)  # the fallback is right until the next download

    def _fill_device(self):
        car = self._random.choice(self.cars)
        refused = len(car.refused)
        with disk_full([psutil.Process(car.process.pid)]):
            until(lambda: any("disk" in error for _, error in car.refused[refused:]), "a full disk to be reported")
            self._cars_go_on()
        recorded = len(car.recorded)
        until(lambda: len(car.recorded) > recorded, "recording to resume")

    def _fill_api(self):
        api, lines = psutil.Process(self.server.pid), {car: len(car.log) for car in self.cars}
        with disk_full([api]):
            until(
                lambda: any("disk" in "".join(car.log[seen:]) for car, seen in lines.items()),
                "the server to report its full disk",
            )
            self._cars_go_on()
