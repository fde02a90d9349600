"""The FastAPI application."""

import logging
import time
from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fleetserver import dashboard
from fleetserver.logs import log, logger
from fleetserver.metrics import Metrics
from fleetserver.routes import data, devices, fleets, health, members, problems, similarity
from fleetserver.routes.guard import MemberRoute
from fleetserver.service import Service

ROUTERS = [
    devices.router,  # routes are tried in order, so the busiest come first
    members.enrolment,
    members.router,
    fleets.router,
    data.router,
    similarity.router,
    health.public,
    health.router,
    dashboard.charts,
    dashboard.pages,
]


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="fleetgp",
        version=version("fleetgp"),
        summary="Calibrated predictions and a control policy for each machine of a fleet",
        routes=[route for router in ROUTERS for route in router.routes],
        exception_handlers=dict.fromkeys([*problems.EXPECTED, Exception], problems.answer),
        lifespan=lambda _: service.running(),
        redirect_slashes=False,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # or each request looks for OpenTelemetry
    )
    app.state.service = service
    app.add_middleware(_Observed, service.metrics)
    return app


class _Observed:
    """Times and logs each request, and hands the router the path as it was sent."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["path"] = scope["raw_path"].decode("latin-1")
        began, status = time.perf_counter(), 500

        async def sending(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            self._note(scope, status, time.perf_counter() - began)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        """Faults, refusals and an operator's changes are logged, and the rest only for debugging."""
        method, route = scope["method"], scope.get("route")
        self._metrics.answered(
            method if status != 405 and route else "", getattr(route, "path_format", ""), status, seconds
        )
        routine = (method == "GET" or type(route) is MemberRoute) and (status < 400 or status == 409)
        level = logging.ERROR if status == 500 else logging.DEBUG if routine or status in (429, 503) else logging.INFO
        if logger.isEnabledFor(level):
            fields = {"method": method, "path": scope["path"], "status": status, "detail": scope.get("fleetgp.detail")}
            log("request", level, None, **fields, client=(scope["client"] or [None])[0], seconds=round(seconds, 4))
