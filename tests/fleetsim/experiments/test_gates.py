import numpy as np

from fleetsim.experiments import gates


def test_instances_learn_through_the_service(server, admin, monkeypatch):
    for name, value in {"INSTANCES": 3, "PIONEERS": 2, "STARTS": 20, "REFIT_AFTER": (2,)}.items():
        monkeypatch.setattr(gates, name, value)
    shares = []
    report = gates.run(server.url, server.token, 1, 0, shares.append)

    (result,), surveys = report.tables.values()
    assert (result["instances"], shares[-1]) == (1, 1)
    # After only two pioneers, whether the newcomer finds its colour is luck. The policies that are served must work.
    met = enumerate(gates._instances(np.random.default_rng([0, 0])), start=1)
    reached = [gates.success(each, admin.bundle("gates-0-0", f"instance-{number}").policy, 0) for number, each in met]
    assert max(reached[:2]) > 0.5
    assert reached[2] == result["goal_reached"]
    assert [row["colour"] for row in surveys] == ["blue", "red"]
    assert all(abs(row["x_mean"] + 0.2) < 0.25 for row in surveys)
    assert len(report.figures["gates"].axes) == 4
    member = admin.member("gates-0-0", "instance-3")
    assert member.policy.revision == member.transitions >= 10
