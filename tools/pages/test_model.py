"""The page of a model in a browser."""

import json
from pathlib import Path
from typing import Any

from fixture import HOSTILE, dagweft, example, opened
from playwright.sync_api import Browser, Locator, Page, expect


def drawn(model: Path, file: Path, *words: str, code: int = 0) -> Path:
    dagweft("draw", model, "-o", file, *words, code=code)
    return file


def written(folder: Path, **members: Any) -> Path:
    file = folder / "model.json"
    file.write_text(json.dumps({"version": 1, "inputs": {"x": {"shape": ["batch", 4]}}, **members}))
    return file


def box(page: Page, title: str) -> Locator:
    return page.locator("#view .node").get_by_text(title, exact=True).first


def view_box(page: Page) -> list[float]:
    return [float(word) for word in page.locator("#view svg").get_attribute("viewBox").split()]


def test_a_node_has_its_details(browser: Browser, scheme: str, tmp_path: Path) -> None:
    model = example("transformer")
    line = next(n for n, text in enumerate(model.read_text().split("\n"), 1) if '"up"' in text)
    with opened(browser, drawn(model, tmp_path / "details.html"), scheme) as page:
        box(page, "up").click()
        expect(page.locator("#details h1")).to_have_text("layers.0.up")
        expect(page.locator("#details")).to_contain_text(f"model.json:{line}")
        expect(page.locator("#details pre")).to_contain_text('"2 * $width"')
        # 32 samples of 8 tokens, from 32 features to 64.
        facts = {
            "out_features": "64",
            "output": "[batch, 8, 64]",
            "weight": "[64, 32]",
            "parameters": "2,112",
            "FLOPs, forward": "1.05 M",
            "memory of weights": "8.25 KiB",
            "memory of outputs": "64 KiB",
        }
        for name, value in facts.items():
            expect(page.locator(f"#details th:text-is('{name}') + td")).to_have_text(value)


def test_a_block_opens_and_closes(browser: Browser, scheme: str, tmp_path: Path) -> None:
    file = drawn(example("transformer"), tmp_path / "blocks.html", "--depth", "0")
    with opened(browser, file, scheme) as page:
        trail = page.locator("#trail a")
        box(page, "layers").click()
        box(page, "layers.1").click()
        expect(trail).to_have_text(["transformer", "layers", "layers.1"])
        page.get_by_label("Back").click()
        expect(trail).to_have_text(["transformer", "layers"])
        page.go_back()
        box(page, "attention").click()
        expect(page.locator("#details h1")).to_have_text("layers.1.attention")


def test_search_leads_into_a_block(browser: Browser, scheme: str, tmp_path: Path) -> None:
    with opened(browser, drawn(example("transformer"), tmp_path / "search.html"), scheme) as page:
        page.keyboard.type("/GELU")
        expect(page.locator("#matches a")).to_have_count(2)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.locator("#details h1")).to_have_text("layers.1.gelu_0")
        expect(page.locator(".selected")).to_be_in_viewport()
        page.get_by_label("Search").fill("no such node")
        expect(page.locator("#matches")).to_have_text("Nothing matches.")
        page.get_by_label("Search").fill("linear")
        expect(page.locator("#view .match")).to_have_count(2)


def test_it_pans_and_zooms(browser: Browser, tmp_path: Path) -> None:
    file = drawn(example("digits"), tmp_path / "profile.html", "--stage", "fused", "--profile")
    with opened(browser, file, "dark") as page:
        expect(page.locator("#details")).to_contain_text("time in a step")
        left, _, width, _ = view_box(page)
        page.mouse.move(400, 400)
        page.mouse.down()
        page.mouse.move(300, 400)
        page.mouse.up()
        assert view_box(page)[0] > left
        expect(page.locator(".selected")).to_have_count(0)
        page.get_by_label("Zoom in").click()
        assert view_box(page)[2] < width


def test_a_long_flat_model_opens_by_sections(browser: Browser, tmp_path: Path) -> None:
    model = written(tmp_path, nodes=[{"name": f"n{n}", "op": "relu"} for n in range(400)])
    with opened(browser, drawn(model, tmp_path / "flat.html"), "light") as page:
        page.keyboard.type("/n377\n")
        expect(page.locator(".selected")).to_contain_text("n377")
        expect(page.locator("#trail a")).to_have_count(2)


def test_names_stay_text_and_faults_show(browser: Browser, tmp_path: Path) -> None:
    nodes = [{"name": HOSTILE, "op": "relu"}, {"name": "bad", "op": HOSTILE}]
    model = written(tmp_path, name=HOSTILE, nodes=nodes)
    with opened(browser, drawn(model, tmp_path / "broken.html", code=1), "light") as page:
        expect(page).to_have_title(HOSTILE)
        expect(page.locator(".fault")).to_contain_text(HOSTILE)
        page.locator("#view .node", has_text="</script>").first.click()
        expect(page.locator("#details h1")).to_have_text(HOSTILE)
