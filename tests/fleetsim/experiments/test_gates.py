from fleetsim.experiments import gates


def test_instances_learn_through_the_service(server, admin, monkeypatch):
    for name, value in {"INSTANCES": 3, "PIONEERS": 2, "STARTS": 20, "REFIT_AFTER": (2,)}.items():
        monkeypatch.setattr(gates, name, value)
    shares = []
    report = gates.run(server.url, server.token, 1, 0, shares.append)

    (result,), surveys = report.tables.values()
    assert (result["instances"], shares[-1]) == (1, 1)
    assert result["goal_reached"] > 0.3
    assert [row["colour"] for row in surveys] == ["blue", "red"]
    assert all(abs(row["x_mean"] + 0.2) < 0.25 for row in surveys)
    assert len(report.figures["gates"].axes) == 4
    member = admin.member("gates-0-0", "instance-3")
    assert member.policy.revision == member.transitions >= 10
