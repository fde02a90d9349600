"""`fleetgp evaluate`: its three outputs agree, and names stay text in each."""

import html
import re

from tests.fleetcli.running import SPEC, fleetgp, result, tanks

NAMES = "<script>alert(1)</script>", "$x^$ 杯", "\x1b[2Jc"


def test_table_json_and_report(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet.toml").write_text(SPEC.replace("tanks", "<i>tanks"))
    tanks(NAMES).write_csv("log.csv")
    found = result(capsys, "evaluate", "log.csv", "--ahead", 5)
    code, out, _ = fleetgp(capsys, "evaluate", "log.csv", "--ahead", 5)
    report = (tmp_path / "report.html").read_text()

    (level,) = found["signals"]
    assert (code, found["steps"], len(level["many_steps"])) == (0, 5, 5)
    assert sorted(member["member"] for member in found["members"]) == sorted(NAMES)
    assert re.search(rf"level +1 +{level['one_step']['fleet']:.3g} ", out)
    assert f">{level['one_step']['fleet']:#.3g}<" in report
    assert all(finding in out and finding in html.unescape(report) for finding in found["findings"][:3])

    assert "\x1b" not in out
    assert "&lt;script&gt;alert(1)" in report
    assert not re.search("<script|<i>|<link", report)
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', report)} == {"data:"}
