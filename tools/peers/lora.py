"""Trains LoRA adapters on small random models, and compares their outputs under PEFT."""

import json
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from agreement import Disagreement, dagweft, dagweft_pass, largest_difference, save
from peft import PeftModel
from pretrained import OUTPUT_TOLERANCE, Original, features, loss_and_target
from pretrained_cases import BERT, GPT2, LLAMA, Small

CASES = [
    (Small("BertForSequenceClassification", BERT), ["*.query", "*.value"], ["classifier"]),
    (Small("GPT2LMHeadModel", GPT2), ["*.c_attn", "*.c_fc"], []),
    (Small("LlamaForCausalLM", LLAMA | {"tie_word_embeddings": True}), ["*_proj"], []),
]


def compare(case: Small, nodes: list[str], fresh: list[str], scratch: Path) -> float:
    original = Original(case.save(scratch / "folder"))
    base, run = scratch / "base", scratch / "run"
    dagweft("import", original.folder, "--out", base)
    model = json.loads((base / "model.json").read_text())
    feed = features(model, original.config)
    before = original(feed).detach()
    rows = save(feed | loss_and_target(model, before)[1], scratch / "rows.safetensors")

    model["data"] = {"train": str(rows), "validation": 0}
    lora = {"nodes": nodes, "r": 3, "alpha": 5, "dropout": 0.1}
    model["train"] |= {"lora": lora, "epochs": 5, "optimizer": {"lr": 0.02}}
    (scratch / "model.json").write_text(json.dumps(model))
    start = ["--weights", base, *(word for name in fresh for word in ("--fresh", name))]
    dagweft("train", scratch / "model.json", "--out", run, *start)

    original.network = PeftModel.from_pretrained(original.network, run).eval()
    after = original(feed).detach()
    if torch.allclose(before, after, atol=0.01):
        raise Disagreement("the adapter changes nothing")
    ours = dagweft_pass(run, run, save(feed, scratch / "feed.safetensors"), False, threads=2)
    return largest_difference(ours, {model["outputs"][0]: after}, OUTPUT_TOLERANCE, floor=1)


def main() -> int:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    torch.manual_seed(0)
    for case, nodes, fresh in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            error = compare(case, nodes, fresh, Path(scratch))
        print(f"{case.name} with LoRA: outputs {error:.0e}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
