"""The examples of docs/python.md."""

import re
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[2]


def test_the_manuals_examples_run() -> None:
    Path("examples").symlink_to(CHECKOUT / "examples")
    manual = (CHECKOUT / "docs/python.md").read_text()
    names: dict[str, Any] = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert names["model"].evaluate(names["penguins"])["accuracy"] > 0.97
