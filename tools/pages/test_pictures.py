"""No picture of an example or a workload has text that is clipped, covered or struck through."""

from pathlib import Path

import pytest
from fixture import ROOT, dagweft
from playwright.sync_api import Browser

MODELS = sorted([*ROOT.glob("examples/*/*.json"), *ROOT.glob("bench/workloads/*.json")])


@pytest.mark.parametrize("model", MODELS, ids=lambda model: f"{model.parent.name}/{model.stem}")
def test_its_text_is_clear_at_each_stage(browser: Browser, model: Path, tmp_path: Path) -> None:
    with browser.new_page() as page:
        for stage in ("model", "training", "fused"):
            file = tmp_path / f"{stage}.svg"
            dagweft("draw", model, "--stage", stage, "--threads", 2, "-o", file)
            page.goto(file.as_uri())
            assert page.evaluate(Path(__file__).with_name("collisions.js").read_text()) == [], stage
