"""Compares dagweft's values, gradients and optimizer steps with PyTorch's."""

import argparse
import copy
import json
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import torch
from agreement import (
    ROOT,
    Disagreement,
    dagweft,
    dagweft_pass,
    largest_difference,
    save,
    torch_pass,
)
from model_file import Json, Model, listed, self_contained, typed, without_dropout
from safetensors.torch import load_file
from torch.optim.lr_scheduler import LinearLR
from torch_losses import ctc_loss_of_any_scores
from torch_model import Network, Tensors, random_feed
from torch_optimizers import Optimizers

Check = tuple[str, Callable[[Path], float]]

OP_TOLERANCE = 5e-5
MODEL_TOLERANCE = 1e-4
KINK_TOLERANCE = 5e-2
# The model's own, then small ones.
MODEL_BATCHES = (None, 3, 3, 3, 3)
# These have so many activations that on every input some lie at a kink. Each is checked with these
# parts of its text replaced: at a smaller size, or with smooth ops.
SMOOTH_OPS = {'"relu"': '"silu"', '"max_pool2d"': '"avg_pool2d"'}
STAND_INS = {
    "examples/resnet18/model.json": {'"size": 224': '"size": 64'},
    "bench/published/densenet.json": SMOOTH_OPS,
    "bench/published/unet.json": SMOOTH_OPS,
}
THREADS = 2
MODELS = ("bench/*/*.json", "examples/*/*.json", "tests/ir/model/sound/everything.json")


def write_model(model: Json, folder: Path) -> Path:
    path = folder / "model.json"
    path.write_text(json.dumps(model))
    return path


def case_model(group: Json, nodes: list[Json]) -> Json:
    """An op case as a model with a loss, and with parameters that reveal its inputs' gradients.

    Each float input is multiplied by ones and added to zeros. The loss is a sum of sines, which
    gives each output element an upstream gradient of its own. Bins take their input as it is fed.
    """
    nodes = [{"inputs": list(group["inputs"])} | nodes[0], *nodes[1:]]
    nodes[-1] = nodes[-1] | {"name": "y"}
    inputs, parameters, before, after = {}, {}, [], []
    for name, settings in case_inputs(group).items():
        declared = {key: settings[key] for key in ("shape", "dtype")}
        inputs[f"{name}.fed"] = declared
        if settings["dtype"] != "float32" or nodes[0]["op"] == "quantile_bins":
            before.append({"name": name, "op": "identity", "inputs": [f"{name}.fed"]})
            continue
        shape = [1 if dim == "batch" else dim for dim in settings["shape"]]
        parameters[f"{name}.scale"] = {"shape": shape, "init": "ones"}
        parameters[f"{name}.shift"] = {"shape": shape, "init": "zeros"}
        before.append(
            {"name": f"{name}.scaled", "op": "mul", "inputs": [f"{name}.fed", f"{name}.scale"]}
        )
        before.append({"name": name, "op": "add", "inputs": [f"{name}.scaled", f"{name}.shift"]})
    outputs = group.get("outputs", ["y"])
    for index, output in enumerate(outputs):
        after += [
            {"op": "add", "inputs": [output, 0.5]},
            {"op": "sin"},
            {"name": f"term{index}", "op": "sum"},
        ]
    after.append({"op": "stack", "inputs": [f"term{index}" for index in range(len(outputs))]})
    return {
        "inputs": inputs,
        "parameters": parameters,
        "constants": group.get("constants", {}),
        "blocks": group.get("blocks", {}),
        "nodes": [*before, *nodes, *after, {"name": "loss", "op": "sum"}],
        "outputs": outputs,
        "train": {"loss": "loss"},
    }


def case_inputs(group: Json) -> dict[str, Json]:
    defaults = {"dtype": "float32", "range": [-2, 2], "whole": False}
    return {
        name: defaults | (settings if isinstance(settings, dict) else {"shape": settings})
        for name, settings in group["inputs"].items()
    }


def case_values(settings: Json, batch: int) -> torch.Tensor:
    shape = [batch if dim == "batch" else dim for dim in settings["shape"]]
    low, high = settings["range"]
    if settings["dtype"] == "bool":
        return torch.rand(shape) < 0.5
    if settings["dtype"] == "int32":
        return torch.randint(low, high + 1, shape)
    values = torch.empty(shape).uniform_(low, high)
    return values.round() if settings["whole"] else values


def disturb_layers(network: Network) -> None:
    """Moves the layers' weights off their initial ones and zeros, which would hide faults."""
    for name, tensor in network.state().items():
        if tensor.is_floating_point() and name not in network.layers:
            tensor.data += torch.empty_like(tensor).uniform_(
                -0.2, 0.2
            ) * tensor.data.abs().max().clamp(min=0.1)


def zero_cancelled_gradients(*sides: Tensors) -> None:
    """The gradient of a bias before a batch norm is 0, so each side holds only its own rounding."""
    sizes = {
        name: max(float(side[name].abs().max()) for side in sides)
        for name in set.intersection(*map(set, sides))
        if name.startswith("grad.")
    }
    noise = 1e-6 * max(sizes.values(), default=0)
    for side in sides:
        side |= {name: side[name] * 0 for name, size in sizes.items() if size < noise}


def compare_passes(
    source: Json, folder: Path, feed: Tensors, tolerance: float, floor: float
) -> float:
    """Inference runs the model as it is, and training runs it without its dropout."""
    worst = 0.0
    for gradients in (False, True):
        path = write_model(without_dropout(source) if gradients else source, folder)
        network = Network(Model(path), feed)
        disturb_layers(network)
        files = (
            save(network.state(), folder / "weights.safetensors"),
            save(feed, folder / "feed.safetensors"),
        )
        actual = dagweft_pass(path, *files, gradients, THREADS)
        with mock.patch.object(torch.nn.functional, "ctc_loss", ctc_loss_of_any_scores):
            expected = torch_pass(network, feed, gradients)
        zero_cancelled_gradients(actual, expected)
        worst = max(worst, largest_difference(actual, expected, tolerance, floor))
    return worst


def check_case(group: Json, nodes: list[Json], folder: Path) -> float:
    batch = group.get("batch", 5)
    feed = {
        f"{name}.fed": case_values(settings, batch) for name, settings in case_inputs(group).items()
    }
    return compare_passes(case_model(group, nodes), folder, feed, OP_TOLERANCE, floor=1)


def check_model(path: Path, folder: Path) -> float:
    """Every input that is tried must come near, and one must agree as closely as rounding allows.

    Among a whole model's activations, rounding now and then puts one on the other side of a relu or
    a maximum, which moves the gradients. A wrong formula would show on every input.
    """
    if changes := STAND_INS.get(str(path.relative_to(ROOT))):
        text = json.dumps(self_contained(path))
        for old, new in changes.items():
            text = text.replace(old, new)
        path = folder / "stand-in.json"
        path.write_text(text)
    for batch in MODEL_BATCHES:
        feed = random_feed(Model(path), batch)
        difference = compare_passes(self_contained(path), folder, feed, KINK_TOLERANCE, floor=1e-3)
        if difference <= MODEL_TOLERANCE:
            return difference
    raise Disagreement(f"differs on every input, on the last by {difference:.2g}")


def check_optimizer(source: Json, optimizer: Json, folder: Path) -> float:
    """Two epochs of three batches, the last one short, through `dagweft train`."""
    rows, batch, epochs = 19, 7, 2
    train = {
        "loss": "loss",
        "optimizer": optimizer,
        "batch_size": batch,
        "epochs": epochs,
        "shuffle": False,
    }
    path = write_model(source | {"train": train, "data": {"train": "data.safetensors"}}, folder)
    model = Model(path)
    data = random_feed(model, rows)
    save(data, folder / "data.safetensors")
    network = Network(model, data)
    weights = save(network.state(), folder / "weights.safetensors")
    dagweft("train", path, "--out", folder / "run", "--weights", weights, "--threads", THREADS)

    network.set_training(True)
    stepper = network.optimizer()
    for first in list(range(0, rows, batch)) * epochs:
        stepper.zero_grad()
        network.module(*(values[first : first + batch] for values in data.values()))[
            "loss"
        ].backward()
        # PyTorch's Muon rounds to bf16 for its iteration. Without that, its own code runs in f32.
        with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
            stepper.step()
    trained = load_file(folder / "run/weights.safetensors")
    return largest_difference(trained, network.state(), OP_TOLERANCE, floor=1)


def check_losses(source: Json, folder: Path) -> float:
    """As `check_optimizer`, with an optimizer and a linear schedule for each of `train.losses`."""
    rows, batch, epochs = 19, 7, 2
    firsts = list(range(0, rows, batch)) * epochs
    train = source["train"] | {"batch_size": batch, "epochs": epochs, "shuffle": False}
    path = write_model(source | {"train": train, "data": {"train": "data.safetensors"}}, folder)
    model = Model(path)
    data = random_feed(model, rows)
    save(data, folder / "data.safetensors")
    network = Network(model, data)
    disturb_layers(network)
    weights = save(network.state(), folder / "weights.safetensors")
    dagweft("train", path, "--out", folder / "run", "--weights", weights, "--threads", THREADS)

    steps = []
    for name, entry in train["losses"].items():
        alone = copy.copy(model)
        alone.train = train | entry
        own = [
            tensor
            for key, tensor in network.state().items()
            if tensor.requires_grad and key.partition(".")[0] in entry.get("params", [name])
        ]
        (optimizer,) = Optimizers(alone, network.layers, own, fused=False).parts
        line = {"start_factor": 1, "end_factor": 0} | typed(alone.train["schedule"])
        schedule = LinearLR(optimizer, line["start_factor"], line["end_factor"], len(firsts))
        steps.append((entry["loss"], optimizer, schedule))

    network.set_training(True)
    for first in firsts:
        feed = [values[first : first + batch] for values in data.values()]
        statistics = None
        for loss, optimizer, schedule in steps:
            optimizer.zero_grad()
            network.module(*feed)[loss].backward()
            optimizer.step()
            schedule.step()
            # Only a batch's first step moves the running statistics.
            statistics = statistics or [buffer.clone() for buffer in network.module.buffers()]
        for buffer, kept in zip(network.module.buffers(), statistics or [], strict=True):
            buffer.copy_(kept)
    trained = load_file(folder / "run/weights.safetensors")
    return largest_difference(trained, network.state(), OP_TOLERANCE, floor=1)


def all_checks() -> Iterator[Check]:
    table = json.loads((ROOT / "tests/ops/cases.json").read_text())
    for group in table["groups"]:
        for nodes in group["cases"]:
            title = f"{json.dumps(nodes)} on {json.dumps(group['inputs'])}"
            yield title, partial(check_case, group, listed(nodes))
    trainings = json.loads((ROOT / "tests/ops/trainings.json").read_text())
    for model in trainings["with_several_losses"]:
        yield f"several losses of {model['name']}", partial(check_losses, model)
    for trained in trainings["trained"]:
        for optimizer in trained["optimizers"]:
            yield (
                f"optimizer {json.dumps(optimizer)} on {trained['model']['name']}",
                partial(check_optimizer, trained["model"], optimizer),
            )
    for path in sorted(path for pattern in MODELS for path in ROOT.glob(pattern)):
        yield str(path.relative_to(ROOT)), partial(check_model, path)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev crosscheck", description=__doc__)
    parser.add_argument(
        "filter", nargs="?", default="", help="run only checks whose title holds this text"
    )
    parser.add_argument("--verbose", action="store_true", help="also list the checks that pass")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    torch.set_num_threads(1)

    checks = [check for check in all_checks() if options.filter in check[0]]
    failures = 0
    for title, check in checks:
        torch.manual_seed(0)
        try:
            with tempfile.TemporaryDirectory() as folder:
                difference = check(Path(folder))
            if options.verbose:
                print(f"ok {difference:7.1e} {title}")
        except (Disagreement, RuntimeError) as fault:
            failures += 1
            print(f"FAILED {title}\n  {fault}")
    print(
        f"{len(checks) - failures} of {len(checks)} checks agree with PyTorch {torch.__version__}"
    )
    return 1 if failures or not checks else 0


if __name__ == "__main__":
    sys.exit(main())
