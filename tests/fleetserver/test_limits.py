"""Input past a limit is refused, with its cause."""

import json
import socket

import httpx
import pytest
import trustme

from fleetclient import wire
from fleetclient.errors import UnreachableError
from fleetclient.transport import trust
from tests.fleetserver.samples import QUERY, bearer, spec_of

LIGHT = "/v1/fleets/carts/members/light"
MANY = [[0.0]] * (wire.MAX_ROWS + 1)


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", f"{LIGHT}/transitions", {"state": MANY, "action": MANY, "next_state": MANY}, "limit is 10,000"),
        ("POST", f"{LIGHT}/transitions", {"state": [[0]], "next_state": [[0]]}, "action is missing"),
        ("POST", f"{LIGHT}/transitions", {**QUERY, "next_state": [0], "stream": "s"}, "go together"),
        ("POST", f"{LIGHT}/transitions", {**QUERY, "next_state": [0], "acted": []}, "acted has 0 rows"),
        ("POST", f"{LIGHT}/predict", {"state": {"x": MANY}}, "limit is 10,000"),
        ("POST", f"{LIGHT}/predict", {"state": {"y": 0}, "action": [0]}, "lacks 'x'"),
        ("POST", f"{LIGHT}/predict", {**QUERY, "actoin": 1}, "actoin: unknown key"),
        ("POST", f"{LIGHT}/predict", "[" * 100_000, "recursion limit"),
        ("POST", f"{LIGHT}/predict", "", "JSON"),
        ("POST", f"{LIGHT}/rollout", {"state": [0], "actions": MANY[:1001]}, "limit is 1,000"),
        ("PUT", "/v1/fleets/new", '{"name":' * 100_000, "recursion limit"),
        ("PUT", "/v1/fleets/new", {"name": "new", "state": [f"s{n}" for n in range(65)]}, "at most 64"),
        ("PUT", "/v1/fleets/new", {"name": "new", "state": ["x"], "modle": {}}, "modle: unknown key"),
        ("PUT", "/v1/fleets/new", {"name": "old", "state": ["x"]}, "named 'old'"),
        ("GET", "/v1/fleets?limit=1001", "", "limit: "),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_input_is_a_422_that_names_its_cause(http, carts, method, path, body, cause):
    reply = http.request(method, path, content=body if isinstance(body, str) else json.dumps(body))
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize("line", [f"POST {LIGHT}/transitions", "PUT /v1/fleets/carts"])
def test_a_long_body_is_refused_before_it_is_sent(server, carts, line):
    head = f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\nContent-Length: {2**30}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_long_body_without_a_length_is_refused_too(http, carts):
    assert http.post(f"{LIGHT}/predict", content=(b" " * 2**20 for _ in range(17))).status_code == 413


def test_the_largest_query_is_answered(admin, carts):
    assert len(admin.predict("carts", "light", MANY[1:], MANY[1:]).mean) == wire.MAX_ROWS


def test_tls_and_the_rate_limit(start_server, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    server = start_server(tls_certificate=tmp_path / "server.pem", requests_per_second=0.5, run_jobs=False)
    with server.admin(patience=0) as untrusting, pytest.raises(UnreachableError, match="certificate"):
        untrusting.fleet("carts")
    with server.admin(ca=tmp_path / "ca.pem") as admin:
        admin.put_fleet(spec_of("carts"))
        tokens = {member: admin.add_member("carts", member) for member in ("light", "heavy")}
    with httpx.Client(base_url=server.url, verify=trust(str(tmp_path / "ca.pem")), trust_env=False) as client:
        replies = [client.get(LIGHT, headers=bearer(tokens["light"])) for _ in range(10)]
        refused = [reply for reply in replies if reply.status_code == 429]
        assert (replies[0].status_code, refused[0].headers["retry-after"]) == (200, "1")
        assert client.get(LIGHT.replace("light", "heavy"), headers=bearer(tokens["heavy"])).status_code == 200
        assert {client.get(LIGHT, headers=bearer(wire.new_token())).status_code for _ in range(10)} == {401, 429}
        assert client.get(LIGHT, headers=bearer(server.token)).status_code == 200
