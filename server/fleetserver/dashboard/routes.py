"""The dashboard's files, which hold no data and are open to anyone, and its charts, which are the admin's."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.staticfiles import StaticFiles

from fleetserver.dashboard.policy import PolicyChart, policy_chart
from fleetserver.dashboard.track import Track, replay
from fleetserver.errors import NotFoundError
from fleetserver.routes import guard
from fleetserver.routes.guard import MEMBER, TheService
from fleetserver.standing import Standing
from fleetserver.storage import fleets, members, rows, versions

FILES = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
FILES["plotly.min.js"] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
RECENT_ROWS = 200

pages = APIRouter(include_in_schema=False)
charts = guard.router(guard.AdminRoute, "charts")


@pages.get("/")
def get_page(request: Request) -> Response:
    return get_file(request, "index.html")


@pages.get("/dashboard/{name}")
def get_file(request: Request, name: str) -> Response:
    if name not in FILES:
        raise NotFoundError("the dashboard has no such file")
    response = StaticFiles().file_response(FILES[name], FILES[name].stat(), request.scope)
    response.headers.update(HEADERS)
    return response


@charts.get(MEMBER + "/charts/track")
def get_track(service: TheService, fleet: str, member: str) -> Track:
    """How well the version in service predicts the member's latest rows, each before the member has learned it."""
    with service.read() as db:
        found = fleets.get(db, fleet)
        record, version = members.named(db, found, member), versions.in_service(db, found)
        fit, key = service.models.fit(db, version), str(record.id)
        history = rows.history(db, fit.spec, record.id, version.since, 0, record.transitions)
    return replay(fit, key, history.arranged(fit.counts.get(key, 0)).rows)


@charts.get(MEMBER + "/charts/policy")
def get_policy(
    service: TheService,
    fleet: str,
    member: str,
    x: Annotated[str | None, Query(description="A state or context signal. Default: the first")] = None,
    y: Annotated[str | None, Query(description="Another, for a plane in place of a line")] = None,
) -> PolicyChart:
    """The policy and its value over one or two signals, and what it proposes for the member's latest rows."""
    with service.read() as db:
        found = fleets.get(db, fleet)
        record, version = members.named(db, found, member), versions.in_service(db, found)
        served = service.models.serve(db, Standing(found, version, record))
        start = max(record.transitions - RECENT_ROWS, 0)
        history, acted = rows.window(db, served.member.spec, record.id, start, record.transitions)
    return policy_chart(served, history.rows, acted, x, y)
