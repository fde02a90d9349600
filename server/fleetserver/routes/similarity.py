"""Who resembles whom."""

from typing import Annotated

from fastapi import Query

from fleetclient.admin.messages import MAX_CORRELATED, Correlation, FleetMap, Neighbour
from fleetserver import similarity
from fleetserver.routes import guard
from fleetserver.routes.guard import FLEET, MEMBER, TheService

router = guard.router(guard.AdminRoute, "similarity")


@router.get(FLEET + "/correlation")
def get_correlation(
    service: TheService, fleet: str, member: Annotated[list[str] | None, Query(max_length=MAX_CORRELATED)] = None
) -> Correlation:
    """Between the members that are named, or else all, for each state signal."""
    with service.read() as db:
        return similarity.Resemblance(db, service.models, fleet).correlation(member)


@router.get(FLEET + "/map")
def get_map(service: TheService, fleet: str) -> FleetMap:
    """A place in the plane for each member in the model."""
    with service.read() as db:
        return similarity.Resemblance(db, service.models, fleet).map()


@router.get(MEMBER + "/neighbours")
def get_neighbours(
    service: TheService, fleet: str, member: str, count: Annotated[int, Query(ge=1, le=100)] = 10
) -> list[Neighbour]:
    """The members that it borrows most from. None until a refit has seen it."""
    with service.read() as db:
        return similarity.Resemblance(db, service.models, fleet).neighbours(member, count)
