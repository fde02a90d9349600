"""Processes that die, share a database, or are told to stop."""

import json
import threading
from contextlib import suppress

import httpx
import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fleetclient.admin import Admin
from fleetclient.errors import RefusedError, UnreachableError
from fleetmodel import Transitions
from tests.fleetclient.conftest import eventually
from tests.fleetserver.samples import QUERY, bearer, drive, populate


def numbered(first, count=5):
    state = np.arange(first, first + count)[:, None]
    return Transitions(state=state, action=0 * state, next_state=state)


def gone(processes):
    with suppress(psutil.NoSuchProcess):
        return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)


def test_kill_9_in_mid_upload_loses_nothing_and_changes_no_number(start_server, database_url):
    server = start_server(database_url=database_url, auto_refit=False)
    acknowledged = dict.fromkeys("abcd", 0)

    def upload(member):
        with server.admin(patience=0) as device, suppress(UnreachableError):
            while True:
                device.send("carts", member, numbered(acknowledged[member]), stream="s", first=acknowledged[member])
                acknowledged[member] += 5

    with server.admin() as admin:
        populate(admin, "carts")
        admin.send("carts", "light", drive(7, 0.3, seed=8))
        before = admin.predict("carts", "light", **QUERY)
        for member in acknowledged:
            admin.add_member("carts", member)
        threads = [threading.Thread(target=upload, args=[member]) for member in acknowledged]
        for thread in threads:
            thread.start()
        eventually(lambda: min(acknowledged.values()) >= 50)
        children = psutil.Process(server.pid).children(recursive=True)
        server.kill()
        for thread in threads:
            thread.join()
        eventually(lambda: gone(children))
        server.settings["run_jobs"] = False
        server.start()
        assert admin.predict("carts", "light", **QUERY) == before
        for member, count in acknowledged.items():
            assert admin.member("carts", member).transitions in (count, count + 5)
            admin.send("carts", member, numbered(count), stream="s", first=count)
            assert np.ravel(admin.rows("carts", member, start=0, limit=10_000).state).tolist() == list(range(count + 5))


def test_replicas_share_a_database_and_take_over_a_dead_ones_job(start_server, database_url):
    settings = {"database_url": database_url, "admin_token": "shared", "auto_refit": False, "lease": 2}
    one, two = start_server(**settings), start_server(**settings, run_jobs=False)
    with one.admin() as first, two.admin() as second:
        token = populate(first, "carts")["light"]
        assert second.fleet("carts").model_version == 1
        with Admin(two.url, token) as device:
            assert device.predict("carts", "light", **QUERY) == first.predict("carts", "light", **QUERY)
            first.send("carts", "light", drive(3, 0.3))
            eventually(lambda: device.predict("carts", "light", **QUERY).revision == 3)
            first.revoke_token("carts", "light")
            with pytest.raises(RefusedError, match="401"):
                eventually(lambda: not device.predict("carts", "light", **QUERY))

        family = psutil.Process(one.pid).children(recursive=True)
        for worker in (process for process in family if process.ppid() != one.pid):
            worker.suspend()
        try:
            job = second.refit("carts", wait=False).job
            eventually(lambda: second.job(job).status == "running")
        finally:
            for process in [psutil.Process(one.pid), *family]:
                with suppress(psutil.NoSuchProcess):  # the runner ends by itself once its parent is gone
                    process.kill()
        two.settings["run_jobs"] = True
        two.start()
        assert second.wait(job, timeout=90).attempts >= 2
        assert [version.version for version in second.versions("carts")] == [2, 1]


def test_a_dead_worker_or_runner_is_replaced_and_the_end_is_clean(start_server):
    server = start_server(auto_refit=False, metrics_token="monitor")
    with server.admin() as admin:
        populate(admin, "carts")
        for victim in (-1, 0):  # the worker, then the runner
            psutil.Process(server.pid).children(recursive=True)[victim].kill()
            assert admin.refit("carts", timeout=90).status == "succeeded"
    with httpx.Client(base_url=server.url, headers=bearer("monitor"), trust_env=False) as monitor:
        assert monitor.get("/v1/fleets").status_code == 401
        families = text_string_to_metric_families(monitor.get("/metrics").text)
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["fleetgp_rows_total", "accepted"] == samples["fleetgp_transitions", "carts"] == 120
    assert samples["fleetgp_request_seconds_count", "PUT", "/v1/fleets/{fleet}", "200"] == 1
    children, logged = psutil.Process(server.pid).children(recursive=True), len(server.log.read_text())
    assert server.stop() == 0
    eventually(lambda: gone(children))
    assert [json.loads(line)["message"] for line in server.log.read_text()[logged:].splitlines()][-1] == "stopped"


def test_without_its_database_it_is_alive_but_not_ready(start_server, postgres, postgres_url):
    server = start_server(database_url=postgres_url, run_jobs=False)
    with server.admin(patience=30) as admin, httpx.Client(base_url=server.url, trust_env=False) as http:
        token = populate(admin, "carts", fit=False)["light"]
        postgres.stop()
        try:
            body = {**QUERY, "next_state": [0]}
            refused = http.post("/v1/fleets/carts/members/light/transitions", json=body, headers=bearer(token))
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        finally:
            postgres.start()
        assert admin.send("carts", "light", drive(1)).accepted == 1
        assert admin.member("carts", "light").transitions == 41
