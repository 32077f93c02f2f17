"""No picture of an example or a workload has text that is clipped, covered or struck through."""

import json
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


def test_a_skip_connection_does_not_bend_the_edges_of_an_inner_frame(
    browser: Browser, tmp_path: Path
) -> None:
    def block(*nodes: dict[str, object]) -> dict[str, object]:
        return {"inputs": ["x"], "nodes": nodes}

    layer: dict[str, object] = {"op": "linear", "out_features": 4}
    blocks = {
        "inner": block({"name": "first", **layer}, {"name": "second", **layer}),
        "join": {"inputs": ["x", "skip"], "nodes": [{"op": "add", "inputs": ["x", "skip"]}]},
        "outer": block({"name": "in", "op": "inner"}, {"op": "join", "inputs": ["in", "x"]}),
    }
    model = {"inputs": {"x": {"shape": ["batch", 4]}}, "blocks": blocks, "nodes": [{"op": "outer"}]}
    (tmp_path / "model.json").write_text(json.dumps(model))
    dagweft("draw", tmp_path / "model.json", "-o", tmp_path / "model.svg")
    with browser.new_page() as page:
        page.goto((tmp_path / "model.svg").as_uri())
        edge = page.locator(".edge", has_text="first->").locator("path")
        assert edge.evaluate("path => path.getBBox().width") < 1
