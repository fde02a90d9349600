"""What a member, or the admin, can ask about that member."""

from typing import Any

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from fleetclient import wire
from fleetmodel import FleetSpec
from fleetserver.routes import guard
from fleetserver.routes.guard import MEMBER, TheCall

router = guard.router(guard.MemberRoute, "devices")

BINARY: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


@router.post(MEMBER + "/predict")
async def predict(call: TheCall, query: wire.PredictQuery) -> wire.Predicted:
    """The next state, for one row or for a batch."""
    return await call.service.serving.predict(call.caller, query)


@router.post(MEMBER + "/transitions")
async def post_transitions(call: TheCall, batch: wire.Batch) -> wire.Receipt:
    """Store rows. The answer comes once they are on disk."""
    return await call.service.store(call.caller, batch)


@router.get(MEMBER + "/bundle", response_class=Response, responses={**BINARY, 304: {"description": "Unchanged"}})
async def get_bundle(call: TheCall) -> Response:
    """The member's predictor and policy as one file. Send the last ETag as `If-None-Match`."""
    etag, data = await call.service.serving.bundle(call.caller, call.request.headers.get("if-none-match", ""))
    headers = {"ETag": etag, "Cache-Control": "private, no-cache", wire.SPEC_TAG: call.caller.current.fleet.spec_tag}
    return Response(data, 200, headers, "application/octet-stream") if data else Response(None, 304, headers)


@router.post(MEMBER + "/act")
async def act(call: TheCall, query: wire.ActQuery) -> wire.Action:
    """The policy's action, whatever the member's mode."""
    return await call.service.serving.act(call.caller, query)


@router.post(MEMBER + "/rollout")
async def roll_out(call: TheCall, query: wire.RolloutQuery) -> wire.Predicted:
    """The state after each of a sequence of actions."""
    return await call.service.serving.rollout(call.caller, query)


@router.get(MEMBER + "/latent")
async def get_latent(call: TheCall) -> wire.LatentInfo:
    """Where the member lies in the fleet, and how sure that is."""
    return await call.service.serving.latent(call.caller)


@router.get(MEMBER + "/spec", response_model=FleetSpec)
async def get_members_spec(call: TheCall) -> Response:
    """The spec of the member's fleet."""
    fleet = call.caller.current.fleet
    return Response(fleet.spec_json, headers={wire.SPEC_TAG: fleet.spec_tag}, media_type="application/json")


@router.get(MEMBER)
async def get_member(call: TheCall) -> wire.MemberInfo:
    """The member's rows, model, policy and health."""
    return await run_in_threadpool(call.service.describe, call.caller.current.fleet.name, call.caller.name)
