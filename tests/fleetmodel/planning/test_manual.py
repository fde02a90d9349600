"""The examples of the pages on control and plants."""

import re
import tomllib
from pathlib import Path

import pytest

from fleetmodel import FleetSpec
from fleetmodel.planning import planner_of
from fleetmodel.spec.control import ControlSettings

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(("page", "result"), [("control.md", "hanging"), ("plants.md", "heavy")])
def test_the_examples_run(page, result):
    if page == "plants.md":
        pytest.importorskip("gymnasium")
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert result in names


def test_the_example_spec_is_served():
    (text,) = blocks("control.md", "toml")
    assert planner_of(FleetSpec.model_validate(tomllib.loads(text))) == "mpc"


@pytest.mark.parametrize("key", ControlSettings.model_fields)
def test_every_setting_is_documented(key):
    assert f"| `{key}` |" in (DOCS / "control.md").read_text(encoding="utf-8")
