"""Imports MiniLM, compares it with ONNX Runtime, and fine-tunes it as docs/onnx.md says."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from program import ROOT, Arrays, dagweft, run
from safetensors.numpy import load_file, save_file

TOLERANCE = 1e-4
random = np.random.default_rng(0)


def padded_batch(rows: int, length: int) -> Arrays:
    mask = (np.arange(length) < random.integers(1, length + 1, (rows, 1))).astype(np.int64)
    return {
        "input_ids": random.integers(1000, 30000, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": random.integers(0, 2, mask.shape) * mask,
    }


def compare(file: str, encoder: Path) -> None:
    session = onnxruntime.InferenceSession(file)
    for rows, length in ((1, 1), (3, 7), (8, 33), (2, 128)):
        feed = padded_batch(rows, length)
        error = abs(run(encoder, feed)["last_hidden_state"] - session.run(None, feed)[0]).max()
        print(f"MiniLM on {rows} x {length} tokens differs from ONNX Runtime by {error:.1e}")
        assert error < TOLERANCE


def add_head(model_file: Path) -> None:
    (text,) = re.findall("```json\n(.*?)```", (ROOT / "docs/onnx.md").read_text(), re.DOTALL)
    model, head = json.loads(model_file.read_text()), json.loads(text)
    joined = {"inputs": model["inputs"] | head["inputs"], "nodes": model["nodes"] + head["nodes"]}
    model_file.write_text(json.dumps(model | head | joined))


def fine_tune(encoder: Path) -> None:
    """Each class has 20 words of its own, which a few steps suffice to learn."""
    texts = padded_batch(160, 6) | {"label": random.integers(0, 2, 160)}
    words = 3000 + 20 * texts["label"][:, None] + random.integers(0, 20, (160, 6))
    texts["input_ids"] = words * texts["attention_mask"]
    save_file(texts, encoder.parent / "texts.safetensors")
    add_head(encoder / "model.json")
    tuned = encoder.parent / "tuned"
    dagweft("train", encoder, "--out", tuned, "--fresh", "head")
    accuracy = json.loads(dagweft("eval", tuned, "--json"))["accuracy"]
    print(f"with a new head, its validation accuracy is {accuracy:.2f}")
    assert accuracy > 0.9
    before, after = (load_file(folder / "weights.safetensors") for folder in (encoder, tuned))
    unchanged = [name for name in before if np.array_equal(before[name], after[name])]
    assert unchanged == ["embeddings.position_ids"], unchanged


def main() -> None:
    file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    with tempfile.TemporaryDirectory() as scratch:
        encoder = Path(scratch, "encoder")
        dagweft("import", file, "--out", encoder)
        compare(file, encoder)
        fine_tune(encoder)


if __name__ == "__main__":
    main()
