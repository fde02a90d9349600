"""What a device says to its server: enrol, send rows, fetch the spec and the bundle. Every call is safe to repeat."""

import logging
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from fleetclient import wire
from fleetclient.directory import Directory
from fleetclient.errors import RefusedError, UnreachableError
from fleetclient.history import pasts
from fleetclient.queue import Run
from fleetclient.records import Record
from fleetclient.transport import Transport, route
from fleetmodel import FleetSpec, Rows
from fleetmodel.archive import ArchiveError

log = logging.getLogger("fleetclient")
Reply = TypeVar("Reply", bound=BaseModel)

JSON = {"Content-Type": "application/json"}
BATCH_ROWS = 1000
BATCH_NUMBERS = 40_000
"""Keeps a batch of wide rows under a megabyte, which is all that many proxies let through."""


class Exchange:
    """Without a `deadline` on the monotonic clock, each request is tried once."""

    def __init__(self, transport: Transport, directory: Directory, enrolment_token: str | None) -> None:
        self.transport, self._directory, self._enrolment_token = transport, directory, enrolment_token
        self.member = directory.identity.member
        self._batch_rows = BATCH_ROWS
        self._spec: FleetSpec | None = None
        self._spec_tag: str | None = None

    def send(self, deadline: float | None = None) -> int:
        """Send one batch of the oldest rows. Gives how many of those that waited at the start are left."""
        queue = self._directory.queue
        waiting = len(queue)
        if not waiting:
            return 0
        spec = self._spec or self._greet(deadline)
        run = queue.oldest(min(self._batch_rows, BATCH_NUMBERS // Rows.width(spec)))
        try:
            response = self._call("POST", "transitions", deadline, content=_batch(spec, run), headers=JSON)
        except RefusedError as error:
            if error.status != 413 or len(run.records) == 1:
                raise
            self._batch_rows = len(run.records) // 2
            return waiting
        receipt = self._read(wire.Receipt, response)
        if receipt.accepted + receipt.duplicates + len(receipt.rejected) != len(run.records):
            raise UnreachableError(f"{self.transport.url} did not answer for every row")
        queue.settle(run, {rejection.row: rejection.reason for rejection in receipt.rejected})
        if rejected := receipt.rejected:
            log.warning("%s: %d more rows in Device.rejected: %s", self.member, len(rejected), rejected[0].reason)
        return max(waiting - len(run.records), 0)

    def send_all(self, deadline: float | None = None) -> None:
        """Send the rows that wait now, however fast others are recorded meanwhile."""
        queue = self._directory.queue
        last = queue.last
        while queue.settled < last:
            self.send(deadline)

    def fetch(self, deadline: float | None = None) -> None:
        """Fetch the bundle and the spec, each unless it is unchanged. A bundle of a withdrawn model is dropped."""
        greeted = self._spec is None and self._greet(deadline)
        etag = self._directory.etag
        try:
            response = self._call("GET", "bundle", deadline, headers={"If-None-Match": etag} if etag else None)
            if response.status_code != 304:
                self._directory.keep_bundle(response.headers.get("ETag", ""), response.content)
            if response.headers.get(wire.SPEC_TAG, self._spec_tag) != self._spec_tag:
                self._greet(deadline)
        except ArchiveError as error:
            raise UnreachableError(f"what {self.transport.url} sent is {error}") from None
        except RefusedError as error:
            if (error.status, error.type) != (409, wire.NO_MODEL):
                raise
            self._directory.drop_bundle()
            if not greeted:
                self._greet(deadline)

    def _greet(self, deadline: float | None) -> FleetSpec:
        """Fetch the spec. A device that has yet to enrol draws its token and saves it first, so no reply is needed."""
        directory = self._directory
        if self._enrolment_token and not directory.identity.enrolled:
            if not directory.identity.token:
                directory.keep_identity(token=wire.new_token())
            self.transport.token = directory.identity.token
            self._enrol(deadline)
            directory.keep_identity(enrolled=True)
        response = self._call("GET", "spec", deadline)
        self._spec = self._read(FleetSpec, response)
        directory.keep_spec(self._spec)
        self._spec_tag = response.headers.get(wire.SPEC_TAG)
        return self._spec

    def _enrol(self, deadline: float | None) -> None:
        identity = self._directory.identity
        try:
            response = self.transport.request(
                "POST",
                route("fleets", identity.fleet, "members"),
                json={"member": identity.member, "token": identity.token},
                headers={"Authorization": f"Bearer {self._enrolment_token}"},
                repeatable=True,
                deadline=deadline,
            )
            self._read(wire.Credential, response)
        except RefusedError as refusal:
            try:  # an earlier attempt may have got through before the enrolment token expired
                self._call("GET", "spec", deadline)
            except RefusedError:
                raise RefusedError(f"cannot enrol {identity.member!r}: {refusal}", refusal.status) from None

    def _call(self, method: str, resource: str, deadline: float | None, **options: Any) -> httpx.Response:
        identity = self._directory.identity
        path = route("fleets", identity.fleet, "members", identity.member, resource)
        return self.transport.request(method, path, repeatable=True, deadline=deadline, **options)

    def _read(self, reply: type[Reply], response: httpx.Response) -> Reply:
        """A captive portal answers 200 to anything, and that must not pass for a receipt."""
        try:
            return reply.model_validate_json(response.content)
        except ValidationError:
            raise UnreachableError(f"the answer of {self.transport.url} is not a fleetgp {reply.__name__}") from None


def _batch(spec: FleetSpec, run: Run) -> bytes:
    """A `wire.Batch` as JSON."""
    columns = Record._fields & wire.Batch.model_fields.keys()
    batch: dict[str, Any] = {name: [getattr(record, name) for record in run.records] for name in columns}
    batch.update(stream=run.stream, first=run.first)
    if spec.model.history:
        batch["past"] = list(pasts(spec, run.before + run.records, spec.model.history))[len(run.before) : -1]
    return to_json(batch)
