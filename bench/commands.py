"""Times each command, and the C++ API, at a usual size and at ten times it."""

import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

BIN = Path(__file__).resolve().parent.parent / "build/bin"
RUNS = 3
ROWS = 20_000
COLUMNS = 20
BLOCKS = 50

Job = tuple[str, str]


def write_table(path: Path, rows: int, columns: int) -> None:
    """One column in five holds words."""
    draw = random.Random(0)
    lines = [",".join([*(f"c{column}" for column in range(columns)), "kind"])]
    for _ in range(rows):
        cells = [
            f"{draw.gauss():.4f}" if column % 5 else draw.choice(["ash", "elm", "oak"])
            for column in range(columns)
        ]
        lines.append(",".join([*cells, "high" if float(cells[1]) > 0 else "low"]))
    path.write_text("\n".join(lines) + "\n")


def write_deep_model(path: Path, blocks: int) -> None:
    """Residual blocks of four nodes, written out flat as an imported model is."""
    nodes: list[dict[str, object]] = [{"name": "sum0", "op": "linear", "out_features": 64}]
    for block in range(blocks):
        nodes += [
            {"op": "layer_norm"},
            {"op": "linear", "out_features": 64},
            {"name": f"branch{block}", "op": "gelu"},
            {"name": f"sum{block + 1}", "op": "add", "inputs": [f"sum{block}", f"branch{block}"]},
        ]
    nodes.append({"name": "logits", "op": "linear", "out_features": 2})
    nodes.append({"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]})
    model = {
        "inputs": {"x": {"shape": ["batch", 1]}, "label": {"shape": ["batch"], "dtype": "int32"}},
        "nodes": nodes,
        "outputs": ["logits"],
        "train": {"loss": "loss", "epochs": 1},
        "data": {
            "train": "t.csv",
            "inputs": {"x": {"columns": ["c1"]}, "label": {"column": "kind"}},
        },
    }
    path.write_text(json.dumps(model, indent=1))


def table_jobs(folder: Path, rows: int, columns: int) -> Iterator[Job]:
    write_table(folder / "t.csv", rows, columns)
    yield "init", "init t.csv --target kind -o m.json --overwrite"
    yield "train", "train m.json --out run --overwrite"
    yield "eval", "eval run --data t.csv"
    yield "predict", "predict run --data t.csv"
    yield "explain", "explain run"


def model_jobs(folder: Path, blocks: int) -> Iterator[Job]:
    write_table(folder / "t.csv", 256, 2)
    write_deep_model(folder / "m.json", blocks)
    yield "check", "check m.json"
    yield "summary", "summary m.json"
    yield "draw", "draw m.json"
    yield "draw -o SVG", "draw m.json -o m.svg"
    yield "draw -o HTML", "draw m.json -o m.html"
    yield "train", "train m.json --out run --overwrite"
    yield "predict", "predict run --data t.csv"
    yield "export", "export run -o m.onnx"
    yield "import", "import m.onnx --out imported --overwrite"


def median_seconds(command: str, folder: Path) -> float:
    def once() -> float:
        start = time.perf_counter()
        done = subprocess.run([BIN / "dagweft", *command.split()], cwd=folder, capture_output=True)
        if done.returncode:
            raise SystemExit(f"dagweft {command} failed:\n{done.stderr.decode()}")
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(RUNS))


def main() -> None:
    print("| Job | Usual size | Seconds | At ten times it | Growth |\n|---|---|---|---|---|")
    for size, jobs in {
        f"{ROWS:,} rows": lambda folder, times: table_jobs(folder, ROWS * times, COLUMNS),
        "100 columns": lambda folder, times: table_jobs(folder, 2000, 100 * times),
        f"{4 * BLOCKS} nodes": lambda folder, times: model_jobs(folder, BLOCKS * times),
    }.items():
        seconds: dict[str, list[float]] = {}
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                for name, command in jobs(Path(folder), times):
                    seconds.setdefault(name, []).append(median_seconds(command, Path(folder)))
        for name, (usual, larger) in seconds.items():
            print(f"| `{name}` | {size} | {usual:.3f} | {larger:.3f} | {larger / usual:.1f} |")
    subprocess.run([BIN / "dagweft_api_times"], check=True)


if __name__ == "__main__":
    main()
