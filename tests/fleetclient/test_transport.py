import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from fleetclient.errors import RefusedError, UnreachableError
from fleetclient.transport import Backoff, Transport, route

URL = "http://127.0.0.1:8000"


def scripted(*answers, **options):
    """A transport whose server gives these answers in turn, and the list of the requests that it got."""
    requests = []

    def handle(request):
        requests.append(request)
        answer = answers[min(len(requests), len(answers)) - 1]
        if isinstance(answer, Exception):
            raise answer
        return answer

    return Transport(URL, "secret\n", transport=httpx.MockTransport(handle), **options), requests


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("fleetclient.transport.time.sleep", waits.append)
    return waits


def test_waits_double_up_to_a_ceiling_and_differ_between_devices():
    one, other = Backoff(1, 8), Backoff(1, 8)
    waits = [one.after(None) for _ in range(6)]
    assert all(top / 2 <= wait <= top for wait, top in zip(waits, [1, 2, 4, 8, 8, 8], strict=True))
    assert waits != [other.after(None) for _ in range(6)]
    one.reset()
    assert one.after(None) <= 1


def test_a_repeatable_request_outlasts_passing_faults(waits):
    transport, requests = scripted(httpx.ReadError("cut"), httpx.Response(502), httpx.Response(200, json=7))
    assert transport.request("GET", "/x").json() == 7
    assert [request.headers["Authorization"] for request in requests] == ["Bearer secret"] * 3
    assert len(waits) == 2


@pytest.mark.parametrize(
    ("fault", "attempts"),
    [(httpx.ReadError("cut"), 1), (httpx.Response(500), 1), (httpx.ConnectError("down"), 2), (httpx.Response(429), 2)],
)
def test_a_post_is_sent_again_only_if_it_never_ran(fault, attempts, waits):
    transport, requests = scripted(fault, httpx.Response(400))
    with pytest.raises((UnreachableError, RefusedError)):
        transport.request("POST", "/x")
    assert len(requests) == attempts


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(as_date, waits):
    asked = format_datetime(datetime.now(UTC) + timedelta(seconds=600), usegmt=True) if as_date else "600"
    transport, _ = scripted(httpx.Response(429, headers={"Retry-After": asked}), httpx.Response(200), patience=1000)
    transport.request("POST", "/x")
    assert 540 < waits[0] < 601


def test_a_wait_past_the_deadline_is_not_begun(waits):
    transport, _ = scripted(httpx.Response(503, headers={"Retry-After": "600"}))
    with pytest.raises(UnreachableError, match="503") as raised:
        transport.request("GET", "/x", deadline=time.monotonic() + 60)
    assert (raised.value.retry_after, waits) == (600, [])


def test_a_refusal_gives_the_problems_detail_and_is_not_retried():
    transport, requests = scripted(httpx.Response(404, json={"detail": "no such member"}))
    with pytest.raises(RefusedError, match="no such member") as raised:
        transport.request("GET", "/x")
    assert (raised.value.status, len(requests)) == (404, 1)


def test_a_name_stays_one_segment_of_the_path():
    transport, requests = scripted(httpx.Response(200))
    transport.request("GET", route("fleets", "..", "members", "a/b?c#d"))
    assert requests[0].url.raw_path == b"/v1/fleets/%2E%2E/members/a%2Fb%3Fc%23d"


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("localhost:8000", {}, "must look like"),
        (URL, {"token": "two\nlines"}, "one line"),
        ("https://localhost", {"ca": "no-such.pem"}, "certificate authority no-such.pem"),
    ],
)
def test_bad_settings_are_named(url, options, message):
    with pytest.raises(ValueError, match=message):
        Transport(url, **options)
