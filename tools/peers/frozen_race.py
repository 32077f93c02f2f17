"""Races a LoRA step on SmolLM2 against PEFT's, and times epochs of a head on a frozen ResNet-18."""

import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import torch
from agreement import dagweft
from contenders import HERE, Machine, Peer
from PIL import Image
from pretrained_cases import Published

BATCH = 8
TOKENS = 128
LORA = {"nodes": ["*.q_proj", "*.v_proj"], "r": 8, "alpha": 16}
ROUNDS = 3
SECONDS = 3
IMAGES = 640


def race_lora(machine: Machine, scratch: Path) -> None:
    folder = Published("HuggingFaceTB/SmolLM2-135M-Instruct").save(scratch)
    run = scratch / "smollm"
    dagweft("import", folder, "--out", run)
    settings = [
        f"train.lora={json.dumps(LORA)}",
        f"train.batch_size={BATCH}",
        "train.optimizer=adamw",
    ]
    options = [word for setting in settings for word in ("--set", setting)]
    options += ["--size", f"time={TOKENS}", "--seconds", str(SECONDS), "--json"]
    command: list[object] = [
        sys.executable,
        HERE / "peft_worker.py",
        folder,
        json.dumps(LORA),
        BATCH,
        TOKENS,
    ]
    with closing(Peer("PEFT", "", command, machine.peer_settings())) as peer:
        turns = []
        for _ in range(ROUNDS):
            turns.append(json.loads(dagweft("bench", run, *options)))
            peer.take_turn(SECONDS)
        ms, mb = (statistics.median(t[key] for t in turns) for key in ("step_ms", "peak_rss_mb"))
        print(f"LoRA step: {ms:.0f} ms in {mb:.0f} MiB; PEFT {peer.step_ms():.0f} ms", end=" ")
        print(f"in {peer.peak_mb():.0f} MiB; ratio {peer.step_ms() / ms:.2f}")


def write_images(folder: Path) -> None:
    for index in range(IMAGES):
        blotches = (torch.rand(15, 20, 3) * 255).byte().numpy()
        (folder / str(index % 4)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(blotches).resize((320, 240)).save(folder / f"{index % 4}/{index}.jpg")


def time_frozen_trunk(scratch: Path) -> None:
    write_images(scratch / "images")
    model = scratch / "head.json"
    folder = Published("timm/resnet18.a1_in1k").save(scratch)
    dagweft("init", scratch / "images", "--from", folder, "-o", model)
    written = json.loads(model.read_text())
    written["train"]["freeze"] = ["resnet"]
    model.write_text(json.dumps(written))

    def seconds(epochs: int) -> float:
        start = time.perf_counter()
        options = ["--overwrite", "--set", f"train.epochs={epochs}"]
        dagweft("train", model, "--out", scratch / "head", *options)
        return time.perf_counter() - start

    turns = [(seconds(1), seconds(10)) for _ in range(ROUNDS)]
    one, ten = (statistics.median(times) for times in zip(*turns, strict=True))
    print(f"Frozen ResNet-18: one epoch {one:.1f} s, ten {ten:.1f} s; ratio {ten / one:.2f}")


if __name__ == "__main__":
    held = Machine(len(os.sched_getaffinity(0)), avx2=False, precision="f32")
    held.confine()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as place:
        race_lora(held, Path(place))
        time_frozen_trunk(Path(place))
