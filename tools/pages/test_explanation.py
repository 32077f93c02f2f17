"""The report's plots of importance and of attributions."""

import json
import random
from pathlib import Path

import pytest
from fixture import HOSTILE, dagweft, opened
from playwright.sync_api import Browser, expect


@pytest.fixture(scope="module")
def run(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("explained")
    draw = random.Random(0)
    lines = ['area,colour,"' + HOSTILE.replace('"', '""') + '",price']
    for _ in range(2000):
        area, colour = draw.uniform(20, 200), draw.choice(["red", "green"])
        lines.append(f"{area},{colour},{draw.random()},{area + 30 * (colour == 'red')}")
    (folder / "table.csv").write_text("\n".join(lines))
    dagweft("init", folder / "table.csv", "--target", "price", "-o", folder / "model.json")
    dagweft("train", folder / "model.json", "--out", folder / "run", "--threads", 1)
    (folder / "run/report.html").rename(folder / "trained.html")
    return folder / "run"


def test_training_leaves_a_quick_estimate(browser: Browser, scheme: str, run: Path) -> None:
    with opened(browser, run.parent / "trained.html", scheme) as page:
        card = page.locator(".card", has_text="importance for price")
        expect(card.locator(".column").first).to_have_text("area")
        expect(card).to_contain_text("A quick estimate")


def test_explain_plots_bars_and_rows(browser: Browser, scheme: str, run: Path) -> None:
    columns = json.loads(dagweft("explain", run, "--json"))["targets"][0]["columns"]
    with opened(browser, run / "report.html", scheme) as page:
        bars = page.get_by_label("importance", exact=True)
        expect(bars.locator("title")).to_have_text(["area", "colour", HOSTILE])
        widths = [float(bar.get_attribute("width") or 0) for bar in bars.locator(".bar").all()]
        ratio = columns[1]["importance"] / columns[0]["importance"]
        assert widths[1] / widths[0] == pytest.approx(ratio)

        rows = page.get_by_label("attributions", exact=True)
        expect(rows.locator(".unranked")).to_have_count(200)
        # The larger the area, the more it adds.
        read = "(one) => [one.cx.baseVal.value, parseFloat(one.style.getPropertyValue('--rank'))]"
        circles = rows.locator("g").first.locator("circle")
        points = circles.evaluate_all(f"(all) => all.map({read})")
        assert min(points)[1] < 10
        assert max(points)[1] > 90
