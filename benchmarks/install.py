"""Install the committed project in new environments outside the checkout, and use it: python -m benchmarks.install"""

import json
import re
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import httpx

from fleetcli.terminal import table

CHECKOUT = Path(__file__).resolve().parents[1]

DEVICE = """
import sys
from importlib.util import find_spec
from fleetclient import Admin, Device
assert not find_spec("scipy") and not find_spec("fastapi")
url, admin = sys.argv[1], Admin(*sys.argv[1:])
with Device(url, fleet="cars-fleet", member="new", token=admin.add_member("cars-fleet", "new")) as device:
    device.record([-0.5, 0], [1], [-0.33, 0.5])
    device.sync()
    admin.plan("cars-fleet", "new")
    device.sync()
    assert admin.member("cars-fleet", "new").transitions == 1
    assert abs(device.predict([-0.5, 0], [1]).mean[0] + 0.33) < 0.1 and abs(device.act([-0.5, 0])[0]) <= 1
"""


def install(folder, requirement):
    """The folder with the programs of a new environment."""
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", requirement], check=True)
    return folder / "bin"


def megabytes(programs):
    files = (file for file in programs.parent.rglob("*") if file.is_file() and not file.is_symlink())
    return round(sum(file.stat().st_size for file in files) / 1e6)


def check_dashboard(url):
    """The page, and every script and style sheet that it names."""
    with httpx.Client(base_url=url, follow_redirects=True, trust_env=False) as http:
        page = http.get("/").raise_for_status()
        assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))[^"]*"', page.text)
        assert assets, "the dashboard names no asset"
        for asset in assets:
            http.get(page.url.join(asset)).raise_for_status()


def check(folder, source):
    folder.mkdir()
    server, device = install(folder / "server", f"fleetgp[server] @ {source}"), install(folder / "device", source)
    began = time.monotonic()
    printed = subprocess.check_output([server / "fleetgp", "demo", "--exit", "--json"], cwd=folder)
    seconds = time.monotonic() - began
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([server / "fleetgp", "demo", "--no-browser"], cwd=folder, **pipes) as demo:
        try:
            url, token = next(
                found for line in demo.stderr if (found := re.search(r"(\S+)/#token=([\w-]+)", line))
            ).groups()
            check_dashboard(url)
            subprocess.run([device / "python", "-c", DEVICE, url, token], cwd=folder, check=True)
        finally:
            demo.terminate()
    return {
        "from": folder.name,
        "server_MB": megabytes(server),
        "device_MB": megabytes(device),
        "demo_seconds": seconds,
        "closest": json.loads(printed)["closest"][0]["closest_distance"],
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder / "clone"], check=True)
        pip = install(folder / "builder", "pip") / "pip"
        subprocess.run([pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, folder / "clone"], check=True)
        git = CHECKOUT.as_uri().replace("file://", "git+file://localhost")  # beside an extra, an older pip wants a host
        sources = {"git": git, "wheel": next(folder.glob("*.whl")).as_uri()}
        table([check(folder / name, source) for name, source in sources.items()], f"Python {sys.version.split()[0]}")


if __name__ == "__main__":
    main()
