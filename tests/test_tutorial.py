"""Every command of docs/tutorial.md, in order, in a real shell."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_from_a_log_to_a_controlled_device(tmp_path):
    first, *blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert first.startswith("cd examples/tutorial\n")
    for script in (ROOT / "examples/tutorial").glob("*.py"):
        shutil.copy(script, tmp_path)
    env = {name: value for name, value in os.environ.items() if not name.startswith("FLEETGP_")}
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "FLEETGP_PORT": "0"}
    options = {"cwd": tmp_path, "env": env, "text": True, "stdout": subprocess.PIPE}

    printed = ""
    with ExitStack() as stack:
        for block in [first.partition("\n")[2], *blocks]:
            if block == "fleetgp serve\n":
                server = stack.enter_context(subprocess.Popen(["bash", "-c", f"exec {block}"], **options))
                stack.callback(server.terminate)
                env["FLEETGP_URL"] = re.search(r"http://[\d.]+:\d+", server.stdout.readline())[0]
            else:
                printed += subprocess.run(["bash", "-ec", block], check=True, timeout=300, **options).stdout

    assert re.search(r"\d+% lower than with all rows pooled", printed)
    assert "cannot reveal" not in printed
    assert "oven-8" in (tmp_path / "report.html").read_text()
    assert "Stored 2,482 transitions" in printed
    shadow, active = re.findall(r"The (\w+) acted for (\d+) of 60 minutes.* ([\d.]+) °C off", printed)
    assert shadow[:2] == ("fallback", "60")
    assert active[0] == "policy"
    assert float(active[2]) < 1 < 3 < float(shadow[2])
