"""What a load balancer and a monitor ask."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fleetserver.errors import UnavailableError
from fleetserver.routes import guard
from fleetserver.routes.guard import TheService

public = APIRouter(tags=["health"])
router = guard.router(guard.MetricsRoute, "health")


@public.get("/healthz")
async def liveness() -> dict[str, str]:
    """The process answers."""
    return {"status": "alive"}


@public.get("/readyz", responses={503: {"description": "The database cannot be used"}})
def readiness(service: TheService) -> dict[str, str]:
    """The database answers too."""
    try:
        service.catalog.refresh()
    except UnavailableError:
        raise UnavailableError("the database cannot be used") from None  # anyone may ask, so no address is named
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: TheService) -> Response:
    """For Prometheus, with the metrics token or the admin's."""
    return Response(service.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
