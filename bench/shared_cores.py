"""Times steps on cores that are shared: with a busy process, a second training, or more threads.

Each figure is a ratio of two times that are taken one after the other, as a median over the rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("DAGWEFT", ROOT / "build/bin/dagweft")
CORES = len(os.sched_getaffinity(0))
LONG_STEP_MS = 25

Node = dict[str, object]


def classifier(shape: list[int], nodes: list[Node], batch: int) -> str:
    head: list[Node] = [
        {"op": "flatten", "start_dim": 1},
        {"name": "logits", "op": "linear", "out_features": 10},
        {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]},
    ]
    inputs = {"x": {"shape": ["batch", *shape]}, "label": {"shape": ["batch"], "dtype": "int32"}}
    body = [{**nodes[0], "inputs": ["x"]}, *nodes[1:], *head]
    train = {"loss": "loss", "batch_size": batch}
    return json.dumps({"version": 1, "inputs": inputs, "nodes": body, "train": train})


def write_models(folder: Path) -> list[Path]:
    """Threads must share out these two within a sample, and so meet often."""
    strided: Node = {
        "op": "conv2d",
        "out_channels": 256,
        "kernel_size": 3,
        "stride": 2,
        "padding": 1,
    }
    texts = {
        "strided": classifier([256, 4, 4], [strided, {"op": "relu"}] * 4, batch=2),
        "one_sequence": classifier([100, 64], [{"op": "lstm", "hidden_size": 256}], batch=1),
    }
    for name, text in texts.items():
        (folder / f"{name}.json").write_text(text)
    return [folder / f"{name}.json" for name in texts]


@dataclass
class Timer:
    model: Path
    seconds: float

    def step_ms(self, threads: int, trainings: int = 1) -> float:
        options = ["--json", "--seconds", str(self.seconds), "--threads", str(threads)]
        command = [str(PROGRAM), "bench", str(self.model), *options]
        processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(trainings)]
        results = [json.loads(process.communicate()[0]) for process in processes]
        return statistics.mean(self.mean_ms(one["steps"], one["step_ms"]) for one in results)

    def mean_ms(self, steps: int, median_ms: float) -> float:
        """A median would hide the short steps that wait for a core. Long ones all wait alike, and
        are too few to count."""
        return median_ms if median_ms > LONG_STEP_MS else 1000 * self.seconds / (steps - 0.5)

    def beside_busy(self, own_session: bool) -> float:
        """Linux may share cores among sessions first, and only then among their threads."""
        busy = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=own_session)
        try:
            return self.step_ms(CORES) / self.step_ms(CORES - 1)
        finally:
            busy.kill()
            busy.wait()


# Each with its heading. It gets the time of a step on all cores, when they are idle.
FIGURES: dict[str, tuple[str, Callable[[Timer, float], float]]] = {
    "busy": (
        f"Beside a busy process, {CORES} threads over {CORES - 1}",
        lambda timer, _: timer.beside_busy(own_session=False),
    ),
    "session": (
        "The same, from another terminal",
        lambda timer, _: timer.beside_busy(own_session=True),
    ),
    "pair": ("Two trainings over one", lambda timer, alone: timer.step_ms(CORES, 2) / alone),
    "16": (f"16 threads over {CORES}", lambda timer, alone: timer.step_ms(16) / alone),
    "64": (f"64 threads over {CORES}", lambda timer, alone: timer.step_ms(64) / alone),
}


def print_row(timer: Timer, figures: list[str], rounds: int) -> None:
    rows = []
    for _ in range(rounds):
        alone = timer.step_ms(CORES)
        rows.append([alone, *(FIGURES[name][1](timer, alone) for name in figures)])
    step_ms, *ratios = (statistics.median(column) for column in zip(*rows, strict=True))
    cells = [timer.model.stem, f"{step_ms:.3g}", *(f"{ratio:.2f}" for ratio in ratios)]
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names of workloads, or files; by default all")
    parser.add_argument("--figures", nargs="*", choices=FIGURES, default=list(FIGURES))
    parser.add_argument("--seconds", type=float, default=0.5, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if CORES < 2:
        parser.error("it needs two cores or more")
    headings = ["Model", "ms a step", *(FIGURES[name][0] for name in options.figures)]
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    with tempfile.TemporaryDirectory() as folder:
        paths = [*sorted((ROOT / "bench/workloads").glob("*.json")), *write_models(Path(folder))]
        models = {path.stem: path for path in paths}
        for name in options.models or models:
            timer = Timer(models.get(name, Path(name)), options.seconds)
            print_row(timer, options.figures, options.rounds)


if __name__ == "__main__":
    main()
