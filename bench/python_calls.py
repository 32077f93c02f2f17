"""Times `fit` from Python against the command line, and `predict` on one row."""

import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import dagweft

EXAMPLES = Path(__file__).parent.parent / "examples"
ROUNDS = 5


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race_fit(model: Path, table: Path, scratch: Path) -> None:
    """The two take turns, and both write a run."""
    frame = pd.read_csv(table)
    command = ["dagweft", "train", str(model), "--out", str(scratch / "a"), "--overwrite"]
    sides: dict[str, Callable[[], object]] = {
        "command line": lambda: subprocess.run(command, check=True, capture_output=True),
        "Python": lambda: dagweft.Model.load(model).fit(frame, run=scratch / "b", overwrite=True),
    }
    rounds = [[seconds_of(side) for side in sides.values()] for _ in range(ROUNDS)]
    for name, times in zip(sides, zip(*rounds, strict=True), strict=True):
        print(f"fit on {table.name}, {name}: {statistics.median(times):.3f} s")


def time_row(title: str, model: dagweft.Model, row: object) -> None:
    model.predict(row)
    calls = 1000
    times = timeit.repeat(lambda: model.predict(row), number=calls, repeat=ROUNDS)
    print(f"predict, {title}: {statistics.median(times) / calls * 1e6:.1f} µs")


def main(scratch: Path) -> None:
    table, starter = EXAMPLES / "penguins/penguins.csv", scratch / "penguins.json"
    dagweft.init(table, "species").save_definition(starter)
    race_fit(starter, table, scratch)
    frame = pd.read_csv(table).drop(columns="species")[:1]
    (row,) = frame.to_dict("records")
    time_row("init's six folds on a dict", dagweft.Model.load(scratch / "b"), row)
    model = dagweft.Model.load(starter).configure(folds=1)
    model.fit()
    time_row("one fold on a dict", model, row)
    time_row("one fold on a pandas frame", model, frame)

    table = EXAMPLES / "digits/digits.csv"
    longer = scratch / "digits.json"
    dagweft.Model.load(EXAMPLES / "digits/short.json").configure(epochs=500).save_definition(longer)
    race_fit(longer, table, scratch)
    image = pd.read_csv(table).drop(columns="digit").to_numpy("float32")[:1].reshape(1, 1, 8, 8)
    time_row("the digits' network on an array", dagweft.Model.load(scratch / "b"), image.copy())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
