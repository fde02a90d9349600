"""The examples of the README and of the pages on the spec and the library, and every link in the manual."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from fleetmodel import FleetModel, FleetSpec, MemberSettings
from fleetmodel.spec import ModelSettings, Signal
from fleetsim.plants import MountainCar

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_library_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples("docs/library.md", "python"):
        exec(example, names)
    true = MountainCar(1.0).dynamics(np.array([[-0.5, 0.0]]), np.array([[1.0]]))[0]
    np.testing.assert_allclose(names["p"].mean, true, atol=0.02)
    assert names["ahead"].mean.shape == (3, 2)
    assert FleetModel.load("cars.npz").members[-1] == "new"


def test_the_spec_page_has_a_valid_example_and_every_key():
    (example,) = examples("docs/spec.md", "toml")
    assert FleetSpec.model_validate(tomllib.loads(example)).model.history == 1
    page = (ROOT / "docs/spec.md").read_text()
    for section in FleetSpec, Signal, ModelSettings, MemberSettings:
        assert [key for key in section.model_fields if not re.search(rf"`\[?{key}\b", page)] == []


def test_the_readme_shows_the_quick_start_as_it_is_tested():
    (example,) = examples("README.md", "python")
    assert example in (ROOT / "examples/quickstart.py").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
