"""Prometheus metrics. Counters are this process's own; gauges are read from the database, the same in every replica."""

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily

from fleetclient.wire import Receipt
from fleetserver.errors import UnavailableError
from fleetserver.storage import fleets, jobs
from fleetserver.storage.database import Database

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
FLEET_GAUGES = {
    "members": "Members",
    "transitions": "Rows ever stored",
    "flagged": "Members that the model takes for faulty",
    "changed": "Members whose dynamics have changed",
    "model_version": "The version in service, or 0",
}


class Metrics:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._registry = registry = CollectorRegistry()
        labels = ["method", "route", "status"]
        self._seconds = Histogram(
            "fleetgp_request_seconds", "Time to answer", labels, buckets=BUCKETS, registry=registry
        )
        self._timers: dict[tuple[str, str, int], Histogram] = {}
        rows = Counter("fleetgp_rows", "Rows received", ["outcome"], registry=registry)
        self._rows = [rows.labels(outcome) for outcome in ("accepted", "duplicate", "rejected")]
        ProcessCollector(registry=registry)
        registry.register(self)

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        labels = method, route, status
        if labels not in self._timers:  # `labels` itself takes longer than all the rest
            self._timers[labels] = self._seconds.labels(*labels)
        self._timers[labels].observe(seconds)

    def received(self, receipt: Receipt) -> None:
        for counter, rows in zip(
            self._rows, (receipt.accepted, receipt.duplicates, len(receipt.rejected)), strict=True
        ):
            if rows:
                counter.inc(rows)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = []
        with suppress(UnavailableError):
            gauges = list(self._stored())
        yield GaugeMetricFamily("fleetgp_database_up", "Whether the database answers", value=bool(gauges))
        yield from gauges

    def _stored(self) -> Iterator[GaugeMetricFamily]:
        with self._database.read() as db:
            described, tally = fleets.page(db).items, jobs.tally(db)
        for name, meaning in FLEET_GAUGES.items():
            gauge = GaugeMetricFamily(f"fleetgp_{name}", meaning, labels=["fleet"])
            for fleet in described:
                gauge.add_metric([fleet.fleet], getattr(fleet, name) or 0)
            yield gauge
        gauge = GaugeMetricFamily("fleetgp_jobs", "Stored jobs", labels=["kind", "status"])
        for kind, status, number in tally:
            gauge.add_metric([kind, status], number)
        yield gauge
