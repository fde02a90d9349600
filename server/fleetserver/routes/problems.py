"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fleetclient.wire import Problem
from fleetserver.errors import ServiceError

EXPECTED = (ServiceError, RequestValidationError, HTTPException, ClientDisconnect)
LONGEST_DETAIL = 2000


async def answer(request: Request, error: Exception) -> Response:
    match error:
        case ServiceError():
            headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
            headers |= {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
            return _problem(request, error.status, str(error), error.type, headers)
        case RequestValidationError():
            return _problem(request, 422, "; ".join(_fault(**fault) for fault in error.errors()[:20]))
        case HTTPException():
            return _problem(request, error.status_code, error.detail, headers=error.headers)
        case ClientDisconnect():
            return _problem(request, 400, "the connection closed before the body's end")
    return _problem(request, 500, "the service has a fault, of which its log has the details")


def _fault(type: str, loc: tuple[str | int, ...], msg: str, **_: object) -> str:
    cause = "unknown key" if type == "extra_forbidden" else msg.removeprefix("Value error, ")
    return f"{'.'.join(map(str, loc[1:] or loc))}: {cause}"


def _problem(
    request: Request, status: int, detail: str, type: str = "about:blank", headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(type=type, title=HTTPStatus(status).phrase, status=status, detail=detail[:LONGEST_DETAIL])
    request.scope["fleetgp.detail"] = problem.detail
    return Response(problem.model_dump_json(), status, headers, "application/problem+json")
