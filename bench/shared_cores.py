"""Times two trainings at once on the same cores: with all threads each, and with half of them."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("DAGWEFT", ROOT / "build/bin/dagweft")
ROUNDS = 3
SECONDS = 1.5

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


def step_ms_of_pair(model: Path, threads: int) -> float:
    """The mean step, since a median would hide the steps that wait for a core."""
    options = ["--json", "--seconds", str(SECONDS), "--threads", str(threads)]
    command = [str(PROGRAM), "bench", str(model), *options]
    pair = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    steps = [json.loads(process.communicate()[0])["steps"] for process in pair]
    return 1000 * SECONDS / float(statistics.mean(steps))


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    print(f"| Model | ms a step, {cores} threads each | {cores // 2} each | Ratio |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        workloads = [ROOT / f"bench/workloads/{name}.json" for name in ("mlp", "cnn", "resnet20")]
        for model in [*write_models(Path(folder)), *workloads]:
            rounds = [
                (step_ms_of_pair(model, cores), step_ms_of_pair(model, cores // 2))
                for _ in range(ROUNDS)
            ]
            shared, apart = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"| {model.stem} | {shared:.3g} | {apart:.3g} | {shared / apart:.2f} |")


if __name__ == "__main__":
    main()
