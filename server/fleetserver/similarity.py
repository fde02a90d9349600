"""What the version in service says about who resembles whom, under the members' names."""

from collections.abc import Sequence

from sqlalchemy import Connection

from fleetclient.admin.messages import MAX_CORRELATED, Correlation, FleetMap, Neighbour
from fleetserver.errors import InvalidError, NotFoundError
from fleetserver.models import Models
from fleetserver.storage import fleets, members, versions


class Resemblance:
    """A member that was deleted since the fit is left out."""

    def __init__(self, db: Connection, models: Models, name: str) -> None:
        fleet = fleets.get(db, name)
        version = versions.in_service(db, fleet)
        self._number, self._fit = version.version, models.fit(db, version)
        self._keys = {member: str(member_id) for member, member_id in members.ids(db, fleet).items()}
        self._names = {key: member for member, key in self._keys.items() if key in self._fit.counts}

    def correlation(self, names: Sequence[str] | None) -> Correlation:
        names = list(names or self._names.values())
        if len(names) > MAX_CORRELATED:
            raise InvalidError(f"the model has {len(names):,} members: name at most {MAX_CORRELATED} of them")
        if absent := [name for name in names if self._keys.get(name) not in self._names]:
            raise NotFoundError(f"model version {self._number} has no member {absent[0]!r}")
        signals = [signal.name for signal in self._fit.spec.state]
        values = (
            self._fit.correlation([self._keys[name] for name in names]).tolist() if names else [[] for _ in signals]
        )
        return Correlation(signals=signals, members=names, correlation=values, model_version=self._number)

    def map(self) -> FleetMap:
        places = zip(self._fit.members, self._fit.positions().tolist(), strict=True)
        known = {self._names[key]: place for key, place in places if key in self._names}
        return FleetMap(members=list(known), positions=list(known.values()), model_version=self._number)

    def neighbours(self, name: str, count: int) -> list[Neighbour]:
        if name not in self._keys:
            raise NotFoundError(f"fleet {self._fit.spec.name!r} has no member {name!r}")
        found = self._fit.neighbours(self._keys[name], count) if self._keys[name] in self._names else []
        return [Neighbour(member=self._names[key], correlation=value) for key, value in found if key in self._names]
