"""Routers whose routes check the token before they read a byte of the body."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Query, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json, to_json
from starlette.convertors import Convertor, register_url_convertor
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from fleetclient.admin.messages import MAX_PAGE
from fleetclient.wire import MAX_BODY_BYTES, Problem
from fleetmodel.spec.section import explain
from fleetserver.catalog import Caller
from fleetserver.errors import InvalidError, NotFoundError, TooLargeError, UnauthorizedError
from fleetserver.service import Service

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class _Name(Convertor[str]):
    """Routes match the path as it was sent, so a name may hold a slash."""

    regex = "[^/]+"

    def convert(self, value: str) -> str:
        if "%00" in value:
            raise NotFoundError("no name holds a NUL character")
        return unquote(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("name", _Name())
FLEET = "/v1/fleets/{fleet:name}"
MEMBER = FLEET + "/members/{member:name}"


class Call(NamedTuple):
    """A request about one member."""

    service: Service
    caller: Caller
    request: Request


class Paging(BaseModel):
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _call(request: Request, fleet: str, member: str) -> Call:
    service = await _service(request)
    return Call(service, await service.access.member(*_credentials(request), fleet, member), request)


TheService = Annotated[Service, Depends(_service)]
TheCall = Annotated[Call, Depends(_call)]
ThePage = Annotated[Paging, Query()]


async def _body(request: Request) -> bytes:
    declared = request.headers.get("content-length", "")
    pieces, size = [], 0
    while max(size, int(declared) if declared.isdigit() else 0) <= MAX_BODY_BYTES:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        pieces.append(message["body"])
        size += len(pieces[-1])
        if not message.get("more_body") and size <= MAX_BODY_BYTES:
            return b"".join(pieces)
    raise TooLargeError(f"the body is longer than {MAX_BODY_BYTES // 2**20} MiB: send fewer rows at a time")


class _ReadRequest(Request):
    """A request whose body was read within the limits of size and nesting. It is JSON whatever its header says."""

    def __init__(self, request: Request, body: bytes) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        super().__init__({**request.scope, "headers": [*headers, (b"content-type", b"application/json")]})
        try:
            self._read, self._parsed = body, from_json(body or b"null")
        except ValueError as error:
            raise InvalidError(f"the body is not JSON: {error}") from None

    async def body(self) -> bytes:
        return self._read

    async def json(self) -> Any:
        return self._parsed


class AdminRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await self.admit(await _service(request), request)
            return await handle(_ReadRequest(request, await _body(request)) if self.body_field else request)

        return guarded

    async def admit(self, service: Service, request: Request) -> None:
        await service.access.admin(*_credentials(request))


class MetricsRoute(AdminRoute):
    async def admit(self, service: Service, request: Request) -> None:
        await service.access.metrics(*_credentials(request))


class EnrolmentRoute(AdminRoute):
    async def admit(self, service: Service, request: Request) -> None:
        request.state.by_admin = await service.access.enroller(*_credentials(request), request.path_params["fleet"])


class MemberRoute(APIRoute):
    """Calls `endpoint(call)` or `endpoint(call, body)` directly.

    FastAPI documents these routes, but its dependency injection would cost more than a prediction does.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._bodies = [parameter.annotation for parameter in inspect.signature(self.endpoint).parameters.values()][1:]
        self.app = self._answer

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        given = [await _call(request, **scope["path_params"])]
        try:
            for model in self._bodies:
                given.append(model.model_validate_json(await _body(request)))
        except ValidationError as error:
            raise InvalidError(explain(error)) from None
        reply = await self.endpoint(*given)
        if not isinstance(reply, Response):
            reply = Response(to_json(reply), media_type="application/json")
        await reply(scope, receive, send)


def router(guard: type[APIRoute], tag: str) -> APIRouter:
    problem = {
        "description": "An RFC 9457 problem document",
        "content": {"application/problem+json": {"schema": Problem.model_json_schema()}},
    }
    return APIRouter(
        route_class=guard,
        tags=[tag],
        dependencies=[Security(HTTPBearer(auto_error=False))],
        responses={"4XX": problem, 503: problem},
    )


def _credentials(request: Request) -> tuple[str, str]:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise UnauthorizedError("this needs the header Authorization: Bearer TOKEN")
    return token.strip(), (request.scope.get("client") or ("",))[0]
