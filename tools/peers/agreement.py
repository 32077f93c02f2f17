"""Runs dagweft on PyTorch's tensors, and compares the results."""

import subprocess
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch_model import Network, Tensors

ROOT = Path(__file__).resolve().parents[2]
DAGWEFT = ROOT / "build/bin/dagweft"


class Disagreement(Exception):
    pass


def dagweft(*arguments: object) -> str:
    done = subprocess.run([DAGWEFT, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise Disagreement(f"dagweft ended with status {done.returncode}\n{done.stderr}")
    return done.stdout


def save(tensors: Tensors, path: Path) -> Path:
    save_file({name: tensor.detach().contiguous() for name, tensor in tensors.items()}, path)
    return path


def dagweft_pass(model: Path, weights: Path, feed: Path, gradients: bool, threads: int) -> Tensors:
    results = feed.with_name("dagweft.safetensors")
    options = ["--weights", weights, "--feed", feed, "-o", results, "--threads", threads]
    dagweft("run", model, *options, *["--gradients"] * gradients)
    return {name: tensor.clone() for name, tensor in load_file(results).items()}


def torch_pass(network: Network, feed: Tensors, gradients: bool) -> Tensors:
    """What `dagweft run` writes."""
    network.set_training(gradients)
    results = network.module(*(feed[name] for name in network.model.inputs))
    results = {name: value for name, value in results.items() if name not in network.model.losses}
    if not gradients:
        return {name: value for name, value in results.items() if name != network.model.loss}
    if results[network.model.loss].requires_grad:
        results[network.model.loss].backward()
    return results | network.gradients()


def largest_difference(actual: Tensors, expected: Tensors, tolerance: float, floor: float) -> float:
    """The largest error, relative to its tensor's largest element or to `floor` if that is more.

    Raises a Disagreement if it is above `tolerance`, or if a name or a shape differs.
    """
    if actual.keys() != expected.keys():
        raise Disagreement(f"only one side has {sorted(actual.keys() ^ expected.keys())}")
    worst = 0.0
    for name, wanted in expected.items():
        given = actual[name]
        if given.shape != wanted.shape or given.is_floating_point() != wanted.is_floating_point():
            raise Disagreement(
                f"`{name}` is {given.dtype} {given.shape}, not {wanted.dtype} {wanted.shape}"
            )
        wanted = wanted.detach().double()
        error = float(
            torch.max((given.double() - wanted).abs()) / wanted.abs().max().clamp(min=floor)
        )
        if not error <= tolerance:
            raise Disagreement(f"`{name}` differs by {error:.2g}, above {tolerance:g}")
        worst = max(worst, error)
    return worst
