"""The cache of members' models, and which of them may be made on the event loop."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from fleetmodel.learning import fit_fleet
from fleetserver import models
from fleetserver.standing import Standing
from fleetserver.storage import fleets, members, versions
from fleetserver.storage.appending import Upload, append
from fleetserver.storage.database import Database
from tests.fleetserver.samples import QUERY, rows_of, spec_of


@pytest.fixture
def after(tmp_path):
    """Stores so many more rows of a fitted member, and gives its recipe from one cache or another."""
    own = models.Models(1)
    with closing(Database(tmp_path / "test.db")) as database, database.write() as db:
        fleets.add(db, spec_of("carts"))
        fleet = fleets.get(db, "carts")
        (cart,) = members.add(db, fleet, ["cart"]).values()
        append(db, [Upload(cart, 0, rows_of(20), {})])
        source = SimpleNamespace(counts={str(cart): 20}, load=lambda _: {str(cart): rows_of(20)})
        version = versions.Version(fleet.id, 1, "key", 0, 0, 0.0, 1, 20, 0.0, None)
        versions.add(db, version, fit_fleet(fleet.spec, source, seed=0).to_bytes())

        def after(count, cache=own):
            append(db, [Upload(cart, 0, rows_of(count, seed=count), {})])
            return cache.recipe(db, Standing(fleet, version, members.get(db, cart)))

        yield after


@pytest.mark.parametrize(("allowed", "quick"), [(float("inf"), True), (-1, False)])
def test_only_few_rows_of_a_fleet_that_has_proved_fast_are_quick(after, monkeypatch, allowed, quick):
    monkeypatch.setattr(models, "QUICK_SECONDS", allowed)
    first = after(1)
    first.make()
    assert (first.quick, after(2).quick, after(models.FEW_ROWS).quick) == (False, quick, False)


def test_a_kept_member_follows_its_rows_as_a_new_one_would(after):
    for count in (1, 2, 300, 3):
        kept = after(count).make().member
    fresh = after(0, models.Models(1)).make().member
    assert kept.revision == fresh.revision == 306
    assert kept.predict(**QUERY).mean == pytest.approx(fresh.predict(**QUERY).mean)
