"""Many members, each on a connection of its own, post every 10 seconds and poll for their bundle every minute."""

import asyncio
import json
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import uvloop

from benchmarks.service.served import batch, load, sampled, serving
from fleetcli.terminal import cell, note, table
from fleetmodel.bundle import Bundle
from fleetsim.plants import Pendulum

POST_SECONDS, POSTS_PER_POLL, FIRST_ROWS = 10, 6, 20


def add_options(parser):
    parser.add_argument("--members", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--rows", type=int, default=1, help="in each post")


def run(options):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    posts = options.minutes * 60 // POST_SECONDS
    log = sampled(Pendulum, options.members, FIRST_ROWS + posts * options.rows, options.seed)
    with serving(options) as (server, admin):
        fleet = load(admin, {name: rows[:FIRST_ROWS] for name, rows in log.items()})
        with ThreadPoolExecutor(2) as pool:
            tokens = dict(zip(log, pool.map(lambda name: admin.add_member(fleet, name), log), strict=True))
        while (versions := list(admin.versions(fleet))) == [] or versions[0].members < options.members:
            admin.refit(fleet)
        soak = Soak(server, admin, fleet, options)
        uvloop.run(soak.run(log, tokens))
        stored = admin.fleet(fleet).transitions - options.members * FIRST_ROWS
        table(soak.minutes)
        table(
            [
                version.model_dump(include={"version", "transitions", "seconds", "held_back"})
                for version in admin.versions(fleet)
            ],
            "Versions",
        )
        sent = options.members * posts * options.rows
        failed = len(list(admin.jobs(fleet, status="failed")))
        print(f"\n{dict(soak.counts)}; {stored:,} of {sent:,} rows stored; {failed} jobs failed")


class Soak:
    """Requests leave on schedule, and their latency counts from when they were due."""

    def __init__(self, server, admin, fleet, options):
        self.server, self.admin, self.fleet, self.options = server, admin, fleet, options
        self.counts, self.latencies, self.minutes = Counter(errors=0, stale=0), defaultdict(list), []

    async def run(self, log, tokens):
        connections = [await asyncio.open_connection("127.0.0.1", self.server.port) for _ in log]
        self.began = time.monotonic() + 1
        devices = [
            self.device(index, name, tokens[name], log[name], *connections[index]) for index, name in enumerate(log)
        ]
        await asyncio.gather(self.watch(), *devices)

    async def device(self, index, name, token, rows, reader, writer):
        async def request(method, call, due, body="", headers=""):
            head = f"{method} /v1/fleets/{self.fleet}/members/{name}/{call} HTTP/1.1\r\nHost: fleetgp\r\n"
            writer.write(
                f"{head}Authorization: Bearer {token}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")
            fields = dict(line.split(": ", 1) for line in lines if line)
            content = await reader.readexactly(int(fields.get("content-length", 0)))
            self.latencies[call].append(time.monotonic() - due)
            self.counts.update({call: 1, "errors": first.split()[1] not in ("200", "304")})
            return fields, content

        size, etag, last = self.options.rows, '""', (0, 0)
        for turn, first in enumerate(range(FIRST_ROWS, len(rows), size)):
            due = self.began + POST_SECONDS * (turn + index / self.options.members)
            await asyncio.sleep(due - time.monotonic())
            await request(
                "POST",
                "transitions",
                due,
                json.dumps(batch(rows[first : first + size]) | {"stream": "s", "first": first}),
            )
            if (turn + index) % POSTS_PER_POLL == 0:
                fields, content = await request("GET", "bundle", time.monotonic(), headers=f"If-None-Match: {etag}\r\n")
                self.counts["stale"] += fields.get("etag") == etag
                etag = fields.get("etag", etag)
                if index % 100 == 0 and "etag" in fields:  # on one version, the revision must grow by all new rows
                    bundle = Bundle.from_bytes(content)
                    now = bundle.model_version, bundle.revision - first
                    self.counts["stale"] += now[0] == last[0] and now != last
                    last = now
        writer.close()

    async def watch(self):
        api = psutil.Process(self.server.pid)
        api.cpu_percent()
        for minute in range(1, self.options.minutes + 1):
            peaks = np.zeros(2)
            while time.monotonic() < self.began + 60 * minute:
                await asyncio.sleep(1)
                peaks = np.maximum(
                    peaks, [api.memory_info().rss, sum(each.memory_info().rss for each in api.children(True))]
                )
            latencies, self.latencies = self.latencies, defaultdict(list)
            version = await asyncio.to_thread(lambda: self.admin.fleet(self.fleet).model_version)
            self.minutes.append(
                {
                    "minute": minute,
                    "version": version,
                    "api_cpu_%": api.cpu_percent(),
                    "api_mb": peaks[0] / 2**20,
                    "jobs_mb": peaks[1] / 2**20,
                }
                | {
                    f"{call}_p{share}_ms": 1e3 * np.percentile(latencies[call], share)
                    for call in ("transitions", "bundle")
                    for share in (50, 99)
                }
            )
            note(cell(self.minutes[-1]))
