"""Routers whose routes check the token before they read a byte of the body."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Query, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json
from starlette.convertors import Convertor, register_url_convertor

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


class _JsonRequest(Request):
    """A body of bounded size and nesting, which is JSON whatever its header says."""

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            declared = self.headers.get("content-length", "")
            self._body = b"".join(
                [piece async for piece in self._within_limit(int(declared) if declared.isdigit() else 0)]
            )
        return self._body

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            try:
                self._json = from_json(await self.body())
            except ValueError as error:
                raise InvalidError(f"the body is not JSON: {error}") from None
        return self._json

    async def _within_limit(self, declared: int) -> AsyncGenerator[bytes]:
        size, pieces = 0, self.stream()
        while max(size, declared) <= MAX_BODY_BYTES:
            if (piece := await anext(pieces, None)) is None:
                return
            size += len(piece)
            yield piece
        raise TooLargeError(f"the body is longer than {MAX_BODY_BYTES // 2**20} MiB: send fewer rows at a time")


class AdminRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await self.admit(await _service(request), request)
            if self.body_field:  # read here, since FastAPI would report any refusal as a bare 400
                headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
                request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
                request = _JsonRequest(request.scope, request.receive)
                if await request.body():
                    await request.json()
            return await handle(request)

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

    def get_route_handler(self) -> Handler:
        endpoint: Callable[..., Awaitable[BaseModel | Response]] = self.endpoint
        bodies = [parameter.annotation for parameter in inspect.signature(endpoint).parameters.values()][1:]

        async def direct(request: Request) -> Response:
            request = _JsonRequest(request.scope, request.receive)
            call = await _call(request, **request.path_params)
            try:
                given = [model.model_validate_json(await request.body()) for model in bodies]
            except ValidationError as error:
                raise InvalidError(explain(error)) from None
            reply = await endpoint(call, *given)
            return (
                reply
                if isinstance(reply, Response)
                else Response(reply.model_dump_json(), media_type="application/json")
            )

        return direct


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
