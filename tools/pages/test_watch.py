"""A page that follows `draw --watch`."""

import json
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
from fixture import HOSTILE, ROOT
from playwright.sync_api import Browser, Page, expect
from test_model import box, view_box, written

LAYERS = [{"name": f"fc{n}", "op": "linear", "out_features": 4} for n in range(12)]


@contextmanager
def watched(browser: Browser, model: Path) -> Iterator[Page]:
    """Also checks that the page raises no error, and that it learns of the watch's end."""
    file = model.with_name("the #1 page.html")
    words = (ROOT / "build/bin/dagweft", "draw", model, "-o", file, "--depth", "0", "--watch")
    command = [str(word) for word in words]
    page = browser.new_page(viewport={"width": 1280, "height": 860})
    errors: list[str] = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watch:
        try:
            assert watch.stderr and any("watching" in line for line in watch.stderr)
            page.goto(file.as_uri())
            yield page
        finally:
            watch.send_signal(signal.SIGTERM)
        assert watch.wait() == -signal.SIGTERM
    expect(page.get_by_role("alert")).to_contain_text("No longer following")
    assert not list(model.parent.glob("*.js"))
    assert not errors
    page.close()


def with_block(folder: Path, nodes: list[Any], above: list[Any]) -> Path:
    blocks = {"unit": {"nodes": nodes}}
    return written(folder, blocks=blocks, nodes=[*above, {"name": "inner", "op": "unit"}])


def test_the_page_follows_and_keeps_its_place(browser: Browser, tmp_path: Path) -> None:
    with watched(browser, with_block(tmp_path, LAYERS, [])) as page:
        box(page, "inner").click()
        box(page, "fc5").click()
        page.get_by_label("Zoom in").click()
        page.mouse.move(150, 500)
        page.mouse.down()
        page.mouse.move(90, 380)
        page.mouse.up()
        place, width = box(page, "fc5").bounding_box(), view_box(page)[2]

        # Both new nodes come earlier, so every number and every position changes.
        with_block(tmp_path, [{"name": "first", "op": "relu"}, *LAYERS], [{"op": "tanh"}])
        expect(box(page, "first")).to_be_attached()
        expect(page.locator("#trail a")).to_have_text(["model", "inner"])
        expect(page.locator("#details h1")).to_have_text("inner.fc5")
        assert box(page, "fc5").bounding_box() == pytest.approx(place, abs=1)
        assert view_box(page)[2] == pytest.approx(width)

        written(tmp_path, nodes=[{"name": "alone", "op": "relu"}])
        expect(box(page, "alone")).to_be_in_viewport()


def test_a_fault_shows_over_the_last_sound_drawing(browser: Browser, tmp_path: Path) -> None:
    model = written(tmp_path, nodes=LAYERS)
    with watched(browser, model) as page:
        alert = page.get_by_role("alert")
        model.write_text('{"nodes": [')
        expect(alert).to_contain_text("model.json:1:11")
        model.unlink()
        expect(alert).to_contain_text("No such file")
        written(tmp_path, nodes=[{"op": HOSTILE}])
        expect(alert).to_contain_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)
        page.reload()
        expect(alert).to_contain_text(HOSTILE)
        expect(box(page, "fc1")).to_be_visible()

        written(tmp_path, nodes=[{"name": "mended", "op": "relu"}])
        expect(box(page, "mended")).to_be_in_viewport()
        expect(alert).to_have_count(0)


def test_it_starts_at_a_fault_and_follows_files_of_blocks(browser: Browser, tmp_path: Path) -> None:
    model = tmp_path / "model.json"
    model.write_text("")
    with watched(browser, model) as page:
        written(tmp_path, blocks={"unit": "unit.json"}, nodes=[{"name": "inner", "op": "unit"}])
        expect(page.get_by_role("alert")).to_contain_text("unit.json")
        for width, text in ((2, "10 parameters"), (3, "15 parameters")):
            nodes = [{"op": "linear", "out_features": width}]
            draft = tmp_path / "draft"
            draft.write_text(json.dumps({"blocks": {"unit": {"nodes": nodes}}}))
            draft.replace(tmp_path / "unit.json")
            expect(box(page, text)).to_be_in_viewport()
