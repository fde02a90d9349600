import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fleetmodel import Rows
from fleetserver.errors import NotFoundError, UnavailableError
from fleetserver.storage import members, rows
from fleetserver.storage.appending import Upload, append
from tests.fleetserver.samples import EPOCH, rows_of, spec_of


class Cart:
    def __init__(self, database, fleet):
        self.database, self.fleet = database, fleet
        with database.write() as db:
            (self.id,) = members.add(db, fleet, [uuid.uuid4().hex]).values()

    def upload(self, given, faults=None, **options):
        return Upload(self.id, self.fleet.layout, given, faults or {}, **options)

    def store(self, given, **options):
        with self.database.write() as db:
            return append(db, [self.upload(given, **options)])[0]

    def history(self, spec=None):
        with self.database.read() as db:
            return rows.history(db, spec or self.fleet.spec, self.id, 0.0, 0, members.get(db, self.id).transitions)


@pytest.fixture
def cart(database, fleet):
    return Cart(database, fleet)


SPANS = st.tuples(st.sampled_from("ab"), st.integers(0, 30), st.integers(0, 10))


@settings(max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(SPANS, min_size=1, max_size=4), min_size=1, max_size=4))
def test_each_number_is_stored_once_in_any_order_and_grouping(database, fleet, groups):
    cart, content, expected = Cart(database, fleet), {"a": rows_of(40, seed=1), "b": rows_of(40, seed=2)}, {}
    for group in groups:
        uploads = [
            cart.upload(content[stream][first : first + size], stream=stream, first=first)
            for stream, first, size in group
        ]
        with database.write() as db:
            results = append(db, uploads)
        for (stream, first, size), result in zip(group, results, strict=True):
            new = [number for number in range(first, first + size) if (stream, number) not in expected]
            expected |= {(stream, number): content[stream].state[number, 0] for number in new}
            assert (result.receipt.accepted, result.receipt.duplicates) == (len(new), size - len(new))
    history = cart.history()
    assert history.rows.state[:, 0].tolist() == list(expected.values())
    assert history.positions.tolist() == list(range(len(expected)))


def test_a_stored_number_with_other_content_is_rejected(cart):
    first = rows_of(3)
    cart.store(first, stream="s")
    receipt = cart.store(Rows.join(first.spec, [first[:1], rows_of(3, seed=9)]), stream="s").receipt
    assert (receipt.accepted, receipt.duplicates, [each.row for each in receipt.rejected]) == (1, 1, [1, 2])
    np.testing.assert_array_equal(cart.history().rows.values[:3], first.values)


def test_a_refused_row_keeps_its_number_free(cart):
    whole = rows_of(3)
    cart.store(whole[np.array([0, 2])], faults={1: "it is NaN"}, stream="s")
    receipt = cart.store(whole, stream="s").receipt
    assert (receipt.accepted, receipt.duplicates, receipt.rejected) == (1, 2, [])


def test_writers_that_race_store_each_row_once(cart):
    whole = rows_of(60)

    def send(size):
        parts = [(whole[first : first + size], first) for first in range(0, 60, size)]
        return sum(cart.store(part, stream="s", first=first).receipt.accepted for part, first in parts)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(send, [3, 4, 5, 6])) == 60
    np.testing.assert_array_equal(cart.history().rows.values, whole.values)


def test_an_import_skips_the_times_that_are_stored(cart):
    cart.store(rows_of(10, start=EPOCH), stream="device")
    stored = cart.store(rows_of(10, seed=1, start=EPOCH + 5.2), imported=True)
    assert (stored.receipt.accepted, stored.receipt.duplicates, stored.late) == (5, 5, False)


def test_times_that_count_from_an_episodes_start_may_repeat(cart):
    cart.store(rows_of(10, start=0.0), imported=True)
    assert cart.store(rows_of(10, start=0.0), imported=True).receipt.duplicates == 10
    assert cart.store(rows_of(10, seed=1, start=0.0), imported=True).receipt.accepted == 10


def test_a_backfill_waits_for_a_fit_and_then_goes_where_it_belongs(cart):
    cart.store(rows_of(4, start=EPOCH + 100))
    assert cart.store(rows_of(3, seed=1, start=EPOCH), imported=True).late
    cart.store(rows_of(1, start=EPOCH + 200))
    assert cart.history().arranged(4).positions.tolist() == [0, 1, 2, 3, 7]
    assert cart.history().arranged(8).positions.tolist() == [4, 5, 6, 0, 1, 2, 3, 7]


def test_a_wrong_clock_does_not_reorder_a_devices_rows(cart):
    for start in (EPOCH, 0.0, 4e9, EPOCH + 5):
        cart.store(rows_of(2, start=start))
    assert cart.history().arranged(8).positions.tolist() == list(range(8))


def test_rows_outlive_a_change_of_history(cart):
    longer = spec_of("carts", model={"history": 2})
    cart.store(rows_of(2), stream="s")
    assert cart.store(rows_of(2, longer), stream="s").receipt.duplicates == 2
    cart.store(rows_of(3, longer))
    assert cart.history(longer).rows.past.shape == (5, 2, 2)


def test_one_bad_upload_does_not_fail_its_group(database, cart):
    uploads = [Upload(10**6, 0, rows_of(1), {}), Upload(cart.id, 7, rows_of(1), {}), cart.upload(rows_of(2))]
    with database.write() as db:
        gone, outdated, good = append(db, uploads)
    assert (type(gone), type(outdated), good.receipt.accepted) == (NotFoundError, UnavailableError, 2)
