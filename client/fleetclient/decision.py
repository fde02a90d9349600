"""Who acts: the fleet's policy, or the controller that the machine came with."""

import functools
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fleetclient.errors import NotReadyError
from fleetclient.history import Past
from fleetclient.records import read_rows
from fleetmodel import FleetSpec
from fleetmodel.arrays import Array
from fleetmodel.bundle import Bundle
from fleetmodel.reading import Faults

log = logging.getLogger("fleetclient")

Fallback = Callable[[Any, Any], Any]
"""Takes the state and the context as the caller gave them, and returns an action."""

Reason = Literal["active", "exploring", "no fallback", "no policy", "policy failed", "shadow mode", "unfamiliar state"]


@dataclass(frozen=True, eq=False)
class Decision:
    """An action in the spec's order, who chose it and why. `proposal` is the policy's, when the fallback acted."""

    action: Array
    source: Literal["policy", "fallback"]
    reason: Reason
    model_version: int | None = None
    proposal: Array | None = None

    def acted(self) -> dict[str, Any]:
        """The fields of `wire.Acted`."""
        proposal = None if self.proposal is None else self.proposal.tolist()
        return {"source": self.source, "reason": self.reason, "proposal": proposal, "model_version": self.model_version}


def decide(
    spec: FleetSpec | None,
    bundle: Bundle | None,
    fallback: Fallback | None,
    state: Any,
    context: Any,
    past: Past | None,
    **aims: Any,
) -> Decision:
    """`aims` are the `forecast` and the `goal` of `Policy.act`."""
    version = bundle.model_version if bundle else None
    if bundle is None or bundle.policy is None:
        if fallback is None:
            why = "the fleet's spec has no reward" if spec and not spec.reward else "pass a fallback, or sync() later"
            raise NotReadyError(f"this device has no policy: {why}")
        return Decision(_read_action(spec, fallback(state, context)), "fallback", "no policy", version)
    try:
        proposal = bundle.policy.act(state, context=context, past=past, **aims)
    except ValueError as error:  # such as a `goal` after the operator changed the planner, which must not stop the loop
        if fallback is None:
            raise
        _warn_once(f"the fallback acts, because the policy cannot: {error}")
        return Decision(_read_action(spec, fallback(state, context)), "fallback", "policy failed", version)
    if fallback and proposal.ndim > 1:
        raise ValueError("a fallback decides for one state at a time, not for a batch")
    if fallback and (bundle.mode != "active" or not bundle.knows(state, proposal, context, past)):
        reason: Reason = "unfamiliar state" if bundle.mode == "active" else "shadow mode"
        return Decision(_read_action(spec, fallback(state, context)), "fallback", reason, version, proposal)
    reason = "exploring" if bundle.policy.explores else "active" if bundle.mode == "active" else "no fallback"
    return Decision(proposal, "policy", reason, version)


@functools.lru_cache(maxsize=16)
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _read_action(spec: FleetSpec | None, given: Any) -> Array:
    """The fallback's action, checked but not clipped: shadow mode must leave the machine as it was."""
    faults: Faults = {}
    rows = read_rows("the fallback's action", given, spec.action if spec else None, faults)
    if faults or len(rows) != 1:
        raise ValueError(faults.get(0, "the fallback must return one action"))
    if not isinstance(rows[0], Mapping):
        return np.array(rows[0])
    if len(rows[0]) > 1:
        raise NotReadyError("until its first contact the device cannot order an action by name: return a sequence")
    return np.array(list(rows[0].values()))
