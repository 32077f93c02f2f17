"""Exports models with both of PyTorch's exporters, imports them, and trains each beside its source.

usage: check_pytorch.py [TEXT]
"""

import copy
import json
import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from program import Refusal, call, dagweft, run
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch_models import CASES, Case

Json = dict[str, Any]
STEPS = 3
RATE = 0.1
TOLERANCE = {"rtol": 1e-4, "atol": 5e-6}


@dataclass
class Export:
    exporter: str
    is_for_training: bool  # Made as docs/onnx.md advises, and not by default.
    file: Path
    source: nn.Module  # Tracing in training mode moves its running statistics.


def by_dynamo(model: nn.Module, x: Tensor, folder: Path) -> Iterator[Export]:
    def traced(training: bool) -> torch.onnx.ONNXProgram:
        return torch.onnx.export(
            copy.deepcopy(model).train(training),
            (x,),
            input_names=["x"],
            output_names=["y"],
            dynamic_shapes=({0: "batch"},),
            optimize=False,
            verbose=False,
        )

    program = traced(training=True)
    program.save(folder / "dynamo-training.onnx")
    yield Export("dynamo", True, folder / "dynamo-training.onnx", model)
    # Tracing takes most of the time, so it is repeated only where the mode matters.
    if any(isinstance(module, nn.Dropout | nn.BatchNorm1d) for module in model.modules()):
        program = traced(training=False)
    program.optimize()
    program.save(folder / "dynamo.onnx")
    yield Export("dynamo", False, folder / "dynamo.onnx", model)


def by_torchscript(model: nn.Module, x: Tensor, folder: Path) -> Iterator[Export]:
    for_training = {"training": torch.onnx.TrainingMode.TRAINING, "do_constant_folding": False}
    for name, options in {"torchscript-training": for_training, "torchscript": {}}.items():
        file, source = folder / f"{name}.onnx", copy.deepcopy(model)
        torch.onnx.export(
            source,
            (x,),
            file,
            dynamo=False,
            input_names=["x"],
            output_names=["y"],
            dynamic_axes={"x": {0: "batch"}},
            **options,
        )
        yield Export("torchscript", bool(options), file, source)


EXPORTERS = {"dynamo": by_dynamo, "torchscript": by_torchscript}


def trained_by_pytorch(model: nn.Module, x: Tensor, target: Tensor) -> nn.Module:
    model = copy.deepcopy(model).train()
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
        if isinstance(module, nn.MultiheadAttention):
            module.dropout = 0
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    for _ in range(STEPS):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), target).backward()
        optimizer.step()
    return model.eval()


def switch_off_dropout(definition: Json) -> int:
    """The two draw other random numbers. Returns how many nodes had any, with blocks expanded."""
    blocks = definition.get("blocks", {})
    in_block = {name: switch_off_dropout(block) for name, block in blocks.items()}
    count = 0
    for node in definition["nodes"]:
        count += in_block.get(node["op"], 0) * node.get("repeat", 1)
        for key in {"p", "dropout_p"} & node.keys():
            assert node[key] == 0.25, f"`{node['name']}` drops {node[key]}"
            node[key] = 0
            count += 1
    return count


def train_by_dagweft(imported: Path, definition: Json, x: Tensor, target: Tensor) -> Path:
    save_file({"x": x.numpy(), "target": target.numpy()}, imported / "rows.safetensors")
    rows = definition["inputs"]["x"]["shape"][0]
    definition["inputs"]["target"] = {"shape": [rows, *target.shape[1:]]}
    definition["nodes"].append({"name": "loss", "op": "mse_loss", "inputs": ["y", "target"]})
    definition["data"] = {"train": "rows.safetensors"}
    definition["train"] = {
        "loss": "loss",
        "optimizer": {"type": "sgd", "lr": RATE},
        "epochs": STEPS,
        "batch_size": len(x),
    }
    (imported / "model.json").write_text(json.dumps(definition))
    trained = imported.with_suffix(".trained")
    dagweft("train", imported, "--out", trained, "--threads", "1")
    return trained


def require_same_training(trained: Path, expected: nn.Module, x: Tensor, all_named: bool) -> None:
    count = json.loads(dagweft("summary", trained, "--json"))["trainable_parameters"]
    wanted = sum(parameter.numel() for parameter in expected.parameters())
    assert count == wanted, f"it trains {count} parameters, not {wanted}"
    weights = load_file(trained / "weights.safetensors")
    for name, values in expected.state_dict().items():
        if name in weights and values.is_floating_point():
            assert weights[name].shape == values.shape, f"`{name}` is {weights[name].shape}"
            np.testing.assert_allclose(weights[name], values, **TOLERANCE, err_msg=name)
    # Each level of a stacked LSTM becomes a layer of its own.
    lost = [name for name, _ in expected.named_parameters() if name not in weights]
    assert not all_named or all(name.endswith("_l1") for name in lost), f"it lacks {lost}"
    results = run(trained, {"x": x.numpy()})["y"]
    np.testing.assert_allclose(results, expected(x).detach(), **TOLERANCE)


def check(case: Case, export: Export, x: Tensor, target: Tensor) -> None:
    model, imported = export.source, export.file.with_suffix("")
    said = call("import", export.file, "--out", imported).stderr
    results = run(imported, {"x": x.numpy()})["y"]
    np.testing.assert_allclose(results, model(x).detach(), **TOLERANCE)
    if not export.is_for_training and export.exporter in case.warnings:
        assert all(text in said for text in case.warnings[export.exporter]), f"it says: {said}"
        return
    assert "the exporter" not in said, f"it says: {said}"
    definition = json.loads((imported / "model.json").read_text())
    dropouts = switch_off_dropout(definition)
    assert dropouts == case.dropouts * export.is_for_training, f"it has {dropouts} dropouts"
    trained = train_by_dagweft(imported, definition, x, target)
    require_same_training(trained, trained_by_pytorch(model, x, target), x, export.is_for_training)


def outcomes(name: str, case: Case, folder: Path) -> Iterator[bool]:
    torch.manual_seed(0)
    model, x = case.model().eval(), case.example()
    target = torch.randn(model(x).shape)
    for exporter in case.exporters:
        for export in EXPORTERS[exporter](model, x, folder):
            try:
                check(case, export, x, target)
            except (AssertionError, Refusal, RuntimeError) as fault:
                print(f"FAILED {name}, {export.file.stem}: {str(fault).strip()}")
                yield False
            else:
                yield True


def main() -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    results: list[bool] = []
    for name, case in CASES.items():
        if all(text in name for text in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                results += outcomes(name, case, Path(folder))
    print(f"pytorch: {sum(results)} of {len(results)} exports pass")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
