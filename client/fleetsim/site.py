"""Where simulated devices connect and keep their files, and how an operator lets them in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import httpx

from fleetclient import Device, RefusedError
from fleetclient.admin import Admin
from fleetclient.transport import trust
from fleetmodel import FleetSpec
from fleetsim.machine import Cable


@dataclass(frozen=True)
class Site:
    """A member that has none of the `tokens` enrols itself. `ca` is a private certificate authority."""

    url: str
    fleet: str
    directory: Path
    enrolment_token: str = field(repr=False)
    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)
    ca: str | Path | None = None

    def connect(self, member: str) -> tuple[Device, Cable]:
        cable = Cable(httpx.HTTPTransport(verify=trust(str(self.ca or ""))))
        device = Device(
            self.url,
            fleet=self.fleet,
            member=member,
            token=self.tokens.get(member),
            enrolment_token=self.enrolment_token,
            directory=self.directory / quote(member, safe=""),
            poll_every=5.0,
            transport=cable,
        )
        return device, cable


def invite(admin: Admin, spec: FleetSpec) -> str:
    """An enrolment token for the fleet, which is created if need be. One that exists keeps its spec."""
    try:
        served = admin.spec(spec.name)
    except RefusedError as error:
        if error.status != 404:
            raise
        admin.put_fleet(spec)
    else:
        if [signal.name for signal in served.signals] != [signal.name for signal in spec.signals]:
            raise ValueError(f"fleet {spec.name!r} exists with other signals than this plant has: choose another name")
    return admin.create_enrolment_token(spec.name).token


def readmit(admin: Admin, fleet: str, names: Collection[str]) -> dict[str, str]:
    """New tokens for those of `names` that an earlier simulation left in the fleet."""
    known = {summary.member for summary in admin.members(fleet)}
    return {name: admin.rotate_token(fleet, name) for name in names if name in known}
