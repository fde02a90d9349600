"""Load from wrk, spread over members that each use their own token."""

import json
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from typing import NamedTuple

SCRIPT = """
local members, opening, numbered, sent = {%(members)s}, [==[%(opening)s]==], %(rows)d, 0
function request()
  local member, turn = members[sent %% #members + 1], math.floor(sent / #members)
  sent = sent + 1
  local body = opening .. (numbered > 0 and (',"stream":"%(stream)s","first":' .. turn * numbered) or "") .. "}"
  local headers = {Authorization = "Bearer " .. member[2], ["Content-Type"] = "application/json"}
  return wrk.format("POST", member[1], headers, body)
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, summary.requests,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Rate(NamedTuple):
    per_second: float
    p99_ms: float
    requests: float
    errors: float


def wrk(url, fleet, tokens, call, body, seconds, connections=64):
    """Posts are numbered within a new stream, as a device's are, so each is a new row."""
    values = {
        "members": ",".join(
            f'{{"/v1/fleets/{fleet}/members/{name}/{call}","{token}"}}' for name, token in tokens.items()
        ),
        "opening": json.dumps(body)[:-1],
        "rows": len(body["state"]) if call == "transitions" else 0,
        "stream": secrets.token_hex(8),
    }
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(SCRIPT % values)
        script.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", script.name, url]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate = Rate(*map(float, output.splitlines()[-1].split()))
    assert not rate.errors, output
    return rate


@contextmanager
def echoing():
    """The URL of the bare endpoint."""
    with subprocess.Popen([sys.executable, "-m", "benchmarks.service.echo"], stdout=subprocess.PIPE, text=True) as echo:
        try:
            yield echo.stdout.readline().strip()
        finally:
            echo.kill()
