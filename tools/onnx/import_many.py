"""Imports and runs models through import_many.cpp, which starts once for each thread."""

import json
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np
import onnx
from program import ROOT, Arrays, Refusal
from safetensors.numpy import load_file, save_file

workers = threading.local()


def work_in(folder: Path) -> None:
    if not hasattr(workers, "process"):
        program = ROOT / "build/bin/dagweft_import_many"
        workers.process = subprocess.Popen(
            program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
    print(folder, file=workers.process.stdin, flush=True)
    if not workers.process.stdout.readline():
        raise RuntimeError(f"it crashed with code {vars(workers).pop('process').wait()}")


def import_and_run(
    model: onnx.ModelProto, feeds: list[Arrays]
) -> tuple[list[str], list[Arrays | Refusal]]:
    """The ops of the import, and what each feed gives. Raises the import's own Refusal."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        onnx.save(model, folder / "model.onnx")
        files = [folder / f"{index}.feed" for index in range(len(feeds))]
        for file, feed in zip(files, feeds, strict=True):
            save_file(
                {
                    name: np.array(array, order="C")
                    for name, array in feed.items()
                    if is_storable(array)
                },
                file,
            )
        work_in(folder)
        if (folder / "refusal.txt").exists():
            raise Refusal((folder / "refusal.txt").read_text())
        nodes = json.loads((folder / "model.json").read_text())["nodes"]
        return [node["op"] for node in nodes], [outcome_of(file) for file in files]


def is_storable(array: np.ndarray) -> bool:
    """A model with an input of another type must be refused before it is fed."""
    return array.dtype.name == "bfloat16" or (
        array.dtype.kind in "biuf" and array.dtype.isbuiltin == 1
    )


def outcome_of(feed: Path) -> Arrays | Refusal:
    refusal = feed.with_suffix(".refusal")
    return (
        Refusal(refusal.read_text())
        if refusal.exists()
        else load_file(feed.with_suffix(".results"))
    )
