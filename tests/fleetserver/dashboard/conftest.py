"""A real browser, and a fleet for it to look at."""

import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from fleetmodel import FleetSpec
from fleetmodel.logs import read_log
from tests.conftest import require
from tests.fleetcli.running import tanks

MARKUP = '<img src=x onerror="alert(1)">'
NAMES = [MARKUP, "=1+1", "<a href='/x'>hall/2</a> &lt;#?%", "7"]
SPEC = {
    "state": [{"name": "<b>level", "low": 0, "high": 2, "unit": "<i>m"}],
    "action": [{"name": "pump", "low": 0, "high": 1}],
    "reward": {"kind": "goal", "goal": {"<b>level": 1}, "width": 0.3},
    "log": {"columns": {"<b>level": "level"}},
}

expect.set_options(timeout=60_000)


def serve_tanks(admin, name, frame=None, **changes):
    log = read_log(
        FleetSpec.model_validate({"name": name, **SPEC, **changes}), tanks(NAMES, 81) if frame is None else frame
    )
    admin.put_fleet(log.spec)
    admin.import_rows(name, log.rows)
    return name


@pytest.fixture(scope="session")
def fitted(admin):
    """The name of a fleet that no test changes."""
    name = serve_tanks(admin, f"<u>tanks/{uuid.uuid4().hex[:8]}")
    admin.refit(name)
    return name


@pytest.fixture(scope="module")
def browser():
    require(chromium := shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """The test fails if a script does, or if the page asks any host but its own for anything."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(60_000)
        page, faults, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and hosts.add(request.url.split("/")[2]))
        yield page
    assert not faults
    assert len(hosts) == 1
