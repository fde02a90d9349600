from fleetserver.storage import fleets, members, policies


def test_those_who_need_a_policy_most_come_first(database, fleet):
    order = ["waiting", "without", "doubled", "active", "shadow"]
    with database.write() as db:
        old = fleets.change(db, fleet, version=1)
        ids = members.add(db, fleet, ["silent", "fresh", *reversed(order)])
        for name in ("shadow", "active", "doubled"):
            policies.store(db, old, ids[name], 100, 0, b"policy")
        fleet = fleets.change(db, fleet, version=2)
        policies.store(db, fleet, ids["fresh"], 100, 0, b"policy")
        for name, count in {"fresh": 110, "shadow": 100, "active": 100, "doubled": 200, "without": 5}.items():
            members.change(db, ids[name], transitions=count)
        members.change(db, ids["active"], mode="active")
        policies.ask(db, [ids["waiting"]])
        assert policies.neediest(db, fleet, 10) == [ids[name] for name in order]
        assert policies.neediest(db, fleet, 10, waiting=True) == [ids["waiting"]]
        assert policies.neediest(db, fleet, 1, besides=[ids["waiting"]]) == [ids["without"]]


def test_a_failed_plan_keeps_the_last_policy_and_is_not_tried_for_ever(database, fleet):
    with database.write() as db:
        (member,) = members.add(db, fleet, ["cart"]).values()
        members.change(db, member, transitions=10)
        policies.store(db, fleets.change(db, fleet, version=1), member, 10, 0, b"good")
        fleet = fleets.change(db, fleet, version=2)
        policies.store(db, fleet, member, 10, 0, "it went wrong")
        record = members.get(db, member)
        assert (record.data, record.model_version, record.failure) == (b"good", 1, "it went wrong")
        assert policies.neediest(db, fleet, 1) == []
        policies.demand(db, record, 10)
        assert policies.neediest(db, fleet, 1) == [member]


def test_a_newcomer_starts_from_its_nearest_neighbour_with_a_policy(database, fleet):
    with database.write() as db:
        fleet = fleets.change(db, fleet, version=1)
        ids = members.add(db, fleet, ["far", "near", "nearest"])
        assert policies.nearest(db, fleet, []) is None
        for name in ("near", "far"):
            policies.store(db, fleet, ids[name], 1, 0, name.encode())
        assert policies.nearest(db, fleet, [ids["nearest"], ids["near"], ids["far"]]) == b"near"
        assert policies.nearest(db, fleet, []) is not None
