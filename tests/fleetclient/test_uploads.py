"""Every recorded row reaches the server once."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import pytest

from fleetclient import DirectoryError, QueueFullError, RefusedError, UnreachableError
from tests.fleetclient.conftest import eventually
from tests.fleetclient.network import Network, answer, lose_reply


def record(device, start, stop):
    for level in range(start, stop):
        device.record([level, 0], [1], [level + 1, 0], context=[2])


def batch(count):
    state = [[float(level), 0.0] for level in range(count)]
    return {"state": state, "action": [[1]] * count, "next_state": [[0, 0]] * count, "context": [[2]] * count}


def levels(admin, fleet, member="one"):
    return [level for level, _ in admin.rows(fleet, member).state]


def test_rows_are_sent_in_the_background(tank, admin, connect):
    device = connect(tank, send_every=0.01)
    record(device, 0, 5)
    eventually(lambda: device.pending == 0)
    assert (levels(admin, tank), device.error) == ([0, 1, 2, 3, 4], None)


def test_closing_sends_what_waits_and_ends_the_device(tank, admin, connect):
    device = connect(tank, send_every=3600)
    device.sync()
    record(device, 0, 3)
    device.close(timeout=60)
    assert levels(admin, tank) == [0, 1, 2]
    for call in (device.sync, lambda: record(device, 3, 4)):
        with pytest.raises(DirectoryError, match="closed"):
            call()


def test_rows_whose_reply_was_lost_count_once(tank, admin, connect):
    network = Network()
    network.spoil["transitions"] = [lose_reply, lose_reply]
    device = connect(tank, transport=network)
    record(device, 0, 10)
    device.sync()
    assert (levels(admin, tank), device.pending, device.rejected) == (list(range(10)), 0, [])


def test_a_resent_row_counts_once_after_a_restart_too(tank, admin, connect):
    network = Network()
    network.spoil["transitions"] = [lose_reply] * 1000
    device = connect(tank, transport=network, send_every=0.01)
    record(device, 0, 4)
    eventually(lambda: len(levels(admin, tank)) == 4)
    device.close(timeout=60)
    device = connect(tank)
    record(device, 4, 6)
    device.sync()
    assert levels(admin, tank) == list(range(6))


def test_rows_recorded_offline_outlive_a_kill(tank, server, connect, admin, tmp_path):
    program = f"""
import os, httpx
from fleetclient import Device
offline = httpx.MockTransport(lambda request: httpx.Response(503))
device = Device({server.url!r}, fleet={tank!r}, member="one", token="t", directory="device", transport=offline)
for level in range(100):
    device.record([level, 0], [1], [level + 1, 0], context=[2])
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    connect(tank).sync()
    assert levels(admin, tank) == list(range(100))


def test_no_row_of_a_wiped_or_cloned_directory_is_taken_for_a_duplicate(tank, admin, connect, tmp_path):
    with connect(tank, transport=Network(up=False)) as device:
        record(device, 0, 2)
    shutil.copytree(tmp_path / "device", tmp_path / "clone")
    for start, directory in (10, "device"), (20, "clone"), (30, "wiped"):
        device = connect(tank, directory=tmp_path / directory)
        record(device, start, start + 2)
        device.sync()
        assert device.rejected == []
    assert levels(admin, tank) == [0, 1, 10, 11, 20, 21, 30, 31]


@pytest.mark.parametrize("knows_spec", [True, False])
@pytest.mark.parametrize(("place", "row"), [(7, [np.nan, 0]), (49, [0, np.inf]), (0, [1]), (7, ["high", 0])])
def test_one_bad_row_in_fifty_is_named_and_the_others_arrive(tank, admin, connect, knows_spec, place, row):
    device = connect(tank, transport=(network := Network(up=knows_spec)))
    if knows_spec:
        device.sync()
    rows = batch(50)
    rows["state"][place] = row
    with pytest.raises(ValueError, match=rf"row {place}: state.*49 recorded"):
        device.record(**rows)
    network.up = True
    device.sync()
    assert levels(admin, tank) == [level for level in range(50) if level != place]


def test_rows_from_before_the_first_contact_are_ordered_by_name_or_else_kept_as_rejected(tank, admin, connect):
    device = connect(tank, transport=(network := Network(up=False)))
    device.record({"flow": 5, "level": 1}, {"valve": 0}, {"level": 2, "flow": 6}, context={"rain": 0})
    device.record([1, 2, 3], [0], [1, 2, 3], context=[0])
    device.record({"height": 1, "flow": 5}, [0], [1, 2], context=[0])
    device.record([1, 2], next_state=[1, 2])
    device.record([3, 4], 0, [5, 6], context=0)
    network.up = True
    device.sync()
    assert admin.rows(tank, "one").state == [[1, 5], [3, 4]]
    reasons = [rejected.reason for rejected in device.rejected]
    assert ["3 values" in reasons[0], "'level'" in reasons[1], "action" in reasons[2]] == [True] * 3


def test_order_comes_from_the_rows_and_not_from_the_clock(tank, admin, connect):
    device, tomorrow = connect(tank), datetime.now(UTC) + timedelta(days=1)
    for level, time in enumerate([tomorrow, 0, 0, "2020-01-01T00:00:00+02:00"]):
        device.record([level, 0], [1], [0, 0], context=[2], time=time)
    device.sync()
    assert levels(admin, tank) == [0, 1, 2, 3]
    assert admin.rows(tank, "one").time == [tomorrow.timestamp(), 0, 0, 1577829600]


def test_the_past_is_filled_in_across_uploads_and_never_across_a_reset(tank, admin, connect):
    device = connect(tank)
    record(device, 0, 2)
    device.sync()
    record(device, 2, 3)
    device.reset()
    record(device, 3, 5)
    device.sync()
    earlier = [[step[0] for step in past] for past in admin.rows(tank, "one").past]
    assert earlier == [[None, None], [0, None], [1, 0], [None, None], [3, None]]


def test_threads_can_share_a_device(tank, admin, connect):
    device = connect(tank, send_every=0.01)
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda start: record(device, start, start + 25), range(0, 100, 25)))
    device.sync()
    assert sorted(levels(admin, tank)) == list(range(100))


def test_a_backlog_goes_in_batches_that_shrink_when_a_proxy_finds_them_too_large(tank, admin, connect):
    def small_only(send, request):
        return httpx.Response(413) if len(json.loads(request.content)["state"]) > 600 else send(request)

    network = Network()
    network.spoil["transitions"] = [small_only] * 100
    device = connect(tank, transport=network)
    device.record(**batch(2500))
    device.sync()
    assert admin.member(tank, "one").transitions == 2500
    assert [status for resource, status in network.seen if resource == "transitions"] == [413] + [200] * 5


@pytest.mark.parametrize(
    "reply",
    [
        answer(200, html="<h1>Sign in to use this network</h1>"),
        answer(200, json={"accepted": 1, "duplicates": 0, "rejected": []}),
        answer(302, headers={"Location": "/portal"}),
        answer(422, json={"detail": "unknown key"}),
        answer(429, headers={"Retry-After": "600"}),
    ],
)
def test_only_a_receipt_for_every_row_empties_the_queue(tank, connect, reply):
    network = Network()
    network.spoil["transitions"] = [reply] * 100
    device = connect(tank, transport=network)
    device.record(**batch(3))
    with pytest.raises((UnreachableError, RefusedError)):
        device.sync()
    assert device.pending == 3


def test_a_full_queue_says_so_and_takes_rows_again_once_it_has_drained(tank, admin, connect):
    device = connect(tank, transport=(network := Network(up=False)), max_pending=3)
    with pytest.raises(QueueFullError):
        record(device, 0, 4)
    network.up = True
    device.sync()
    record(device, 4, 5)
    device.sync()
    assert levels(admin, tank) == [0, 1, 2, 4]
