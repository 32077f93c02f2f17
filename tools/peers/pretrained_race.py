"""Races ResNet-18 and MiniLM: fine-tuning against PyTorch, and inference against ONNX Runtime.

`pretrained_race.py RESNET.safetensors MINILM.onnx [--no-compile]`
"""

import json
import os
import statistics
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import torch
from agreement import ROOT, dagweft, dagweft_pass, largest_difference, save
from contenders import HERE, Machine, Peer, python_of
from model_file import Json
from race import SETTLING_SECONDS, Race, Result, table
from safetensors.torch import load_file
from torch_model import Tensors

RESNET = ROOT / "examples/resnet18/model.json"
BATCH = 16
TOKENS = 128
ROUNDS = 3
SECONDS = 1.0
TOLERANCE = 1e-4


def tokens(batch: int) -> Tensors:
    """Padded, as real batches are."""
    mask = torch.arange(TOKENS) < torch.randint(TOKENS // 2, TOKENS + 1, (batch, 1))
    ids = torch.randint(1000, 30000, (batch, TOKENS)) * mask
    return {"input_ids": ids, "attention_mask": mask.long(), "token_type_ids": ids * 0}


def with_head(encoder: Json) -> Json:
    """The encoder, at a fixed length, with a classifier on its mean token."""
    model = json.loads(json.dumps(encoder).replace('"sequence_length"', str(TOKENS)))
    model["inputs"]["label"] = {"shape": ["batch"], "dtype": "int32"}
    # A race draws its own weights, so these must stand in the model.
    positions = model["constants"]["embeddings.position_ids"]
    positions["value"] = [list(range(positions["shape"][1]))]
    model["nodes"] += [
        {"op": "mean", "inputs": model["outputs"], "dim": 1},
        {"name": "logits", "op": "linear", "out_features": 10},
        {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]},
    ]
    return dict(model, outputs=["logits"], train={"loss": "loss", "optimizer": "adamw"})


def race_training(minilm: Path, folder: Path, machine: Machine) -> Iterator[Result]:
    resnet = json.loads(RESNET.read_text())
    models: dict[str, tuple[Json, Tensors]] = {
        name: (resnet | {"vars": resnet["vars"] | {"classes": 10, "train_trunk": whole}}, {})
        for name, whole in (("resnet18-head", False), ("resnet18", True))
    }
    models["minilm"] = (with_head(json.loads((minilm / "model.json").read_text())), tokens(BATCH))
    options = Namespace(
        peers=["pytorch"], no_compile="--no-compile" in sys.argv, rounds=ROUNDS, seconds=SECONDS
    )
    peak = machine.peak_gflops()
    for name, (model, feed) in models.items():
        path = folder / f"{name}.json"
        path.write_text(json.dumps(model | {"train": model["train"] | {"batch_size": BATCH}}))
        if result := Race(path, folder, machine, options, feed).run(peak):
            yield result


def race_inference(run: Path, onnx: Path, feed: Tensors, machine: Machine) -> str:
    """A row of the table, once both sides have given the same outputs."""
    given, theirs = save(feed, run / "feed.safetensors"), run / "peer.safetensors"
    command = [
        python_of("onnx"),
        HERE / "onnxruntime_worker.py",
        onnx,
        given,
        theirs,
        machine.threads,
    ]
    batch = len(next(iter(feed.values())))
    settings = ["--set", f"train.batch_size={batch}", "--threads", machine.threads]
    if "input_ids" in feed:
        settings += ["--size", f"sequence_length={TOKENS}"]
    with closing(Peer("onnxruntime", "", command, machine.peer_settings())) as peer:
        ours = dagweft_pass(run, run / "weights.safetensors", given, False, machine.threads)
        largest_difference(ours, load_file(theirs), TOLERANCE, floor=1)
        turns = []
        for _ in range(ROUNDS):
            time.sleep(SETTLING_SECONDS)
            printed = dagweft(
                "bench", run, "--inference", "--json", "--seconds", SECONDS, *settings
            )
            turns.append(json.loads(printed))
            peer.take_turn(SECONDS)
        ms, mb = (
            statistics.median(turn[key] for turn in turns) for key in ("step_ms", "peak_rss_mb")
        )
        times = f"{ms:.3g} | {peer.step_ms():.3g} | {peer.step_ms() / ms:.2f}"
        return f"| {run.name} | {batch} | {times} | {mb:.0f} | {peer.peak_mb():.0f} |"


def main(resnet_weights: Path, minilm_file: Path, folder: Path) -> None:
    machine = Machine(len(os.sched_getaffinity(0)), avx2=False, precision="f32")
    machine.confine()
    torch.manual_seed(0)
    resnet, minilm, resnet_file = folder / "resnet18", folder / "minilm", folder / "resnet18.onnx"
    dagweft("export", RESNET, "--weights", resnet_weights, "-o", resnet_file)
    dagweft("import", resnet_file, "--out", resnet)
    dagweft("import", minilm_file, "--out", minilm)

    print(table(list(race_training(minilm, folder, machine))))
    print(
        "\n| Model | Batch | ms | ONNX Runtime's ms | Ratio | MiB | Its MiB |\n" + "|---" * 7 + "|"
    )
    for batch in (BATCH, 1):
        images = {"image": torch.rand(batch, 3, 224, 224)}
        print(race_inference(resnet, resnet_file, images, machine))
        print(race_inference(minilm, minilm_file, tokens(batch), machine))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
