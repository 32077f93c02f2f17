"""Imports models, and compares their outputs and gradients with transformers' or timm's own."""

import argparse
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from agreement import Disagreement, dagweft, dagweft_pass, largest_difference, save
from PIL import Image
from pretrained_cases import PUBLISHED, SMALL, Case
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch_model import Json, Tensors

OUTPUT_TOLERANCE = 1e-4
GRADIENT_TOLERANCE = 1e-3
PIXEL_TOLERANCE = 1.5  # Of 255. They round after each axis, and dagweft once.
RESNET_TRIES = 20
LENGTHS = [23, 9, 1, 16]


class Original:
    """The makers' own network."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = json.loads((folder / "config.json").read_text())
        self.is_timm = "architecture" in self.config
        if self.is_timm:
            self.network: Any = timm.create_model(
                self.config["architecture"],
                num_classes=self.config["num_classes"],
                **self.config.get("model_args", {}),
            )
            self.network.load_state_dict(load_file(folder / "model.safetensors"))
        else:
            kind = getattr(transformers, self.config["architectures"][0])
            self.network = kind.from_pretrained(folder, dtype=torch.float32)
        self.network.eval()

    def __call__(self, feed: Tensors) -> Tensor:
        if "image" in feed:
            result = self.network(feed["image"].to(next(self.network.parameters()).dtype))
        else:
            mask = feed.get("attention_mask")
            result = self.network(input_ids=feed["input_ids"].long(), attention_mask=mask)
        if self.is_timm:
            return torch.as_tensor(result)
        if "logits" in result:
            return torch.as_tensor(result.logits)
        states: Tensor = result.last_hidden_state
        if "image" in feed:
            return states[:, 0] if states.dim() == 3 else result.pooler_output.flatten(1)
        if not (self.folder / "modules.json").exists():
            return states
        kept = feed["attention_mask"].unsqueeze(2)
        return functional.normalize((states * kept).sum(1) / kept.sum(1))

    def preprocess(self, pictures: list[Image.Image]) -> Tensor:
        if self.is_timm:
            settings = timm.data.resolve_data_config(pretrained_cfg=self.config["pretrained_cfg"])
            return torch.stack([*map(timm.data.create_transform(**settings), pictures)])
        processor = transformers.AutoImageProcessor.from_pretrained(self.folder)
        return torch.as_tensor(processor(pictures, return_tensors="pt").pixel_values)

    def gradients(self, loss: Tensor, scratch: Path) -> Tensors:
        """Under the names that the weights have in files, which may not be the modules' own."""
        weights = dict(self.network.named_parameters(remove_duplicate=False))
        gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
        if self.is_timm:
            return dict(zip(weights, gradients, strict=True))
        named = {name: value.float() for name, value in zip(weights, gradients, strict=True)}
        self.network.save_pretrained(scratch, state_dict=named)
        stored = load_file(scratch / "model.safetensors")
        return {
            name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias"): gradient
            for name, gradient in stored.items()
        }


def features(model: Json, config: Json) -> Tensors:
    if "image" in model["inputs"]:
        # Noise at every scale from blotches to pixels, so that all stages have something to see.
        size = model["vars"]["size"]
        fields = [torch.randn(1, 3, size // part, size // part) for part in (16, 8, 4, 1)]
        images = [functional.interpolate(x, size, mode="bicubic") for x in fields]
        return {"image": torch.cat(images)}
    ids = torch.randint(3, config["vocab_size"], (len(LENGTHS), max(LENGTHS)), dtype=torch.int32)
    if "attention_mask" not in model["inputs"]:
        return {"input_ids": ids}
    mask = torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS).unsqueeze(1)
    return {"input_ids": ids.where(mask, config["pad_token_id"]), "attention_mask": mask.int()}


def for_gradients(model: Json, output: Tensor) -> Json:
    """Without dropout, and with a loss if it has none."""
    for node in model["nodes"]:
        for key in node:
            if key == "p" or "drop" in key:
                node[key] = 0
    if "train" not in model:
        shape = (
            ["batch", "time", output.shape[2]] if output.dim() == 3 else ["batch", len(output[0])]
        )
        model["inputs"]["label"] = {"shape": shape}
        loss = {"name": "loss", "op": "mse_loss", "inputs": [model["outputs"][0], "label"]}
        model["nodes"].append(loss)
        model["train"] = {"loss": "loss"}
    return model


def loss_and_target(model: Json, output: Tensor) -> tuple[Tensor, Tensors]:
    node = model["nodes"][-1]
    if node["op"] == "mse_loss":
        target = torch.randn(output.shape)
        loss = functional.mse_loss(output, target.double())
    else:
        target = torch.randint(output.shape[-1], output.shape[:-1], dtype=torch.int32)
        loss = functional.cross_entropy(output.flatten(0, -2), target.long().flatten())
    return loss, {node["inputs"][1]: target}


def compare_outputs(original: Original, model: Json, run: Path) -> str:
    feed = features(model, original.config)
    with torch.no_grad():
        rounded = original(feed)
        original.network.double()
        exact = original(feed)
    name = model["outputs"][0]
    results = dagweft_pass(run, run, save(feed, run / "feed.safetensors"), False, threads=2)
    error = largest_difference(results, {name: exact}, OUTPUT_TOLERANCE, floor=1)
    own_error = largest_difference({name: rounded}, {name: exact}, 1, floor=1)
    return f"outputs {error:.0e} (their own in float32: {own_error:.0e})"


def gradient_error(original: Original, model: Json, run: Path) -> float:
    feed = features(model, original.config)
    output = original(feed)
    model = for_gradients(model, output)
    loss, target = loss_and_target(model, output)
    known = original.gradients(loss, run / "theirs")
    (run / "trained.json").write_text(json.dumps(model))
    fed = save(feed | target, run / "feed.safetensors")
    results = dagweft_pass(run / "trained.json", run, fed, True, threads=2)
    given = {key[5:]: value for key, value in results.items() if key.startswith("grad.")}
    wanted = {key: known[key if key in known else key.partition(".")[2]] for key in given}
    # Some gradients are 0 but for rounding, such as that of a key's bias.
    floor = 1e-3 * max(float(gradient.abs().max()) for gradient in wanted.values())
    return largest_difference(given, wanted, GRADIENT_TOLERANCE, floor)


def compare_gradients(original: Original, model: Json, run: Path) -> str:
    """A ReLU's input within rounding of 0 moves a ResNet's gradients by a percent, in PyTorch too.

    Every batch of full-size images has some, so ResNets get small ones, and a few tries.
    """
    norms = [m for m in original.network.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train()
    if norms:
        model["vars"]["size"] = 64
        for tries in range(1, RESNET_TRIES):
            with suppress(Disagreement):
                return f"gradients {gradient_error(original, model, run):.0e} (try {tries})"
    return f"gradients {gradient_error(original, model, run):.0e}"


def compare_pictures(original: Original, run: Path) -> str:
    """`predict` on picture files, against the makers' own preprocessing."""
    (run / "pictures").mkdir()
    pictures = []
    for index, (height, width) in enumerate([(301, 452), (427, 258), (150, 150)]):
        noise = functional.interpolate(torch.rand(1, 3, 60, 60), (height, width), mode="bilinear")
        pictures.append(Image.fromarray((noise[0].permute(1, 2, 0) * 255).byte().numpy()))
        pictures[-1].save(run / "pictures" / f"{index}.png")
    # A model that passes its input on shows the pixels that the network is given.
    model = json.loads((run / "model.json").read_text())
    passing = {key: model[key] for key in ("vars", "inputs", "data")}
    for inputs in (passing["inputs"], passing["data"]["inputs"]):
        inputs.pop("label", None)
    passing["nodes"] = [{"name": "pixels", "op": "identity"}]
    (run / "model.json").write_text(json.dumps(passing))
    dagweft("predict", run, "--data", run / "pictures", "-o", run.parent / "pixels.safetensors")
    given = load_file(run.parent / "pixels.safetensors")["pixels"]
    spread = torch.tensor(passing["data"]["inputs"]["image"]["std"]).reshape(-1, 1, 1)
    levels = float(((given - original.preprocess(pictures)) * spread).abs().max()) * 255
    if levels > PIXEL_TOLERANCE:
        raise Disagreement(f"pixels differ by {levels:.1f} of 255")
    return f"pixels {levels:.1f} of 255"


def compare(case: Case, scratch: Path) -> str:
    folder = case.save(scratch / "folder")
    run = scratch / "run"
    dagweft("import", folder, "--out", run)
    model = json.loads((run / "model.json").read_text())
    model.pop("data", None)
    original = Original(folder)
    results = [compare_outputs(original, model, run), compare_gradients(original, model, run)]
    if original.is_timm or (folder / "preprocessor_config.json").exists():
        results.append(compare_pictures(original, run))
    return ", ".join(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only models whose names hold it")
    parser.add_argument("--published", action="store_true", help="download real checkpoints")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    failures = 0
    for case in PUBLISHED if options.published else SMALL:
        if options.text not in case.name:
            continue
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                print(f"{case.name}: {compare(case, Path(scratch))}", flush=True)
            except Disagreement as fault:
                print(f"{case.name}: FAILED: {fault}", flush=True)
                failures += 1
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
