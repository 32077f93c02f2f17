"""What the checks of the pages share: the program, and a browser that reports every complaint."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page

ROOT = Path(__file__).resolve().parents[2]
HOSTILE = '</script><img src=x onerror="document.title=1">&amp;<!--'


def dagweft(*words: object, code: int = 0) -> str:
    """The program's standard output."""
    command = [str(word) for word in (ROOT / "build/bin/dagweft", *words)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout


def example(name: str) -> Path:
    return ROOT / "examples" / name / "model.json"


def records(run: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def lightness(page: Page, style: str) -> float:
    """Of one of the body's colours, from 0 to 1."""
    colour = page.evaluate(f"getComputedStyle(document.body).{style}")
    return sum(map(float, colour[4:-1].split(","))) / 3 / 255


@contextmanager
def opened(browser: Browser, file: Path, scheme: str) -> Iterator[Page]:
    """Fails on a message in the console, on a request for any other file, or on the wrong colours.

    With SCREENSHOTS set to a folder, it leaves there a picture of the page as it ends.
    """
    context = browser.new_context(color_scheme=scheme, viewport={"width": 1280, "height": 860})
    page = context.new_page()
    complaints: list[str] = []
    requests: set[str] = set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.add(request.url))
    try:
        page.goto(file.as_uri())
        yield page
        assert requests == {file.as_uri()}, requests
        assert page.locator("img").count() == 0
        contrast = lightness(page, "backgroundColor") - lightness(page, "color")
        assert contrast > 0.7 if scheme == "light" else contrast < -0.7
        if folder := os.environ.get("SCREENSHOTS"):
            name = f"{file.parent.name}-{file.stem}-{scheme}.png"
            page.screenshot(path=Path(folder) / name, full_page=True)
    finally:
        context.close()
        assert not complaints, complaints
