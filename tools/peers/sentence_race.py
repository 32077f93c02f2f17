"""Races a whole job against transformers: fine-tuning MiniLM on film reviews for one epoch."""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# This imports no PyTorch, since a child's peak memory starts at its parent's.

HERE = Path(__file__).parent
DAGWEFT = HERE.parents[1] / "build/bin/dagweft"
TEST_SHARE = 0.2


@dataclass
class Finish:
    seconds: float
    peak_mb: float
    printed: str


def timed(*command: object, settings: dict[str, str] | None = None) -> Finish:
    start = time.perf_counter()
    words = [*map(str, command)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=settings) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(words)} failed")
    return Finish(time.perf_counter() - start, usage.ru_maxrss / 1024, printed)


def write_tables(corpus: Path, count: int | None, folder: Path) -> None:
    rows = [
        (line.strip(), label)
        for label in ("neg", "pos")
        for line in (corpus / f"rt-polarity.{label}").read_text().split("\n")
        if line
    ]
    rows = random.Random(0).sample(rows, count or len(rows))
    held_out = round(TEST_SHARE * len(rows))
    for name, part in (("test", rows[:held_out]), ("train", rows[held_out:])):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *part])


def race_dagweft(pretrained: Path, folder: Path, seed: int) -> tuple[float, Finish]:
    """Its time is that of the whole `train` command."""
    model, run = folder / "model.json", folder / "run"
    source = ["--target", "label", "--from", pretrained]
    timed(DAGWEFT, "init", folder / "train.csv", *source, "-o", model)
    written = json.loads(model.read_text())
    written["data"].pop("validation", None)
    written["train"].pop("early_stopping", None)
    # `init` warms up for a tenth of all its epochs' steps.
    warmup = written["train"]["warmup_steps"] // written["train"]["epochs"]
    written["train"] |= {"epochs": 1, "warmup_steps": warmup, "seed": seed}
    model.write_text(json.dumps(written))
    finish = timed(DAGWEFT, "train", model, "--out", run)
    figures = timed(DAGWEFT, "eval", run, "--data", folder / "test.csv", "--json").printed
    return json.loads(figures)["accuracy"], finish


def race_transformers(pretrained: Path, folder: Path) -> tuple[float, Finish]:
    """Its time leaves out starting Python and importing."""
    # Without these, glibc hands each large buffer back to the system and faults it in again.
    settings = {**os.environ, "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
    worker = HERE / "sentence_worker.py"
    figures = json.loads(
        timed(sys.executable, worker, pretrained, folder, settings=settings).printed
    )
    return figures["accuracy"], Finish(figures["seconds"], figures["peak_mb"], "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench sentences", description=__doc__)
    parser.add_argument("pretrained", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("corpora", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=int, help="of the 10,662, for a quick look")
    parser.add_argument("--seed", type=int, default=0, help="of both trainings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_tables(options.corpora / "sentence_polarity", options.rows, folder)
        our_accuracy, ours = race_dagweft(options.pretrained.resolve(), folder, options.seed)
        their_accuracy, theirs = race_transformers(options.pretrained, folder)
    print("| | Accuracy | Seconds | MiB |\n|---|---|---|---|")
    print(f"| dagweft | {our_accuracy:.1%} | {ours.seconds:.1f} | {ours.peak_mb:.0f} |")
    print(f"| transformers | {their_accuracy:.1%} | {theirs.seconds:.1f} | {theirs.peak_mb:.0f} |")
    print(
        f"\ndagweft is {theirs.seconds / ours.seconds:.2f} times as fast, "
        f"in {ours.peak_mb / theirs.peak_mb:.2f} of the memory."
    )


if __name__ == "__main__":
    main()
