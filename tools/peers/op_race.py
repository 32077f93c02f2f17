"""Races each op of the tests' table against PyTorch, forward and backward, at three sizes."""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import torch
from agreement import ROOT
from contenders import KEEP_MEMORY
from crosscheck import case_inputs, case_values, write_model
from model_file import Json, Model, listed
from race import SETTLING_SECONDS
from torch_model import Network, Tensors
from worker import FIRST_WARM_UP_SECONDS, median_seconds

WIDTHS = ("out_features", "out_channels", "hidden_size", "embedding_dim", "groups", "proj_size")
SAMPLE_ELEMENTS = 40_000
SECONDS = 0.02
CASES_PER_TURN = 20
SLOWER = 1 / 1.2
REFUSALS = (RuntimeError, ValueError, AssertionError, IndexError)


@dataclass(frozen=True)
class Size:
    name: str
    stretches: tuple[int, ...] = ()
    """The first that leaves a sample small enough multiplies the table's lengths."""
    elements: int = 0
    """In the largest tensor, roughly; the batch grows to reach it."""
    extra_rows: int = 0


SIZES = (
    Size("small"),
    Size("large", (32, 16, 8, 4, 2, 1), 1 << 20),
    Size("awkward", (31, 13, 7, 3, 1), 300_000, extra_rows=1),
)


@dataclass(frozen=True)
class Case:
    group: Json
    node: Json
    batch: int
    folder: Path

    def write(self) -> Path:
        outputs = self.group.get("outputs", ["y"])
        model = {
            "inputs": case_inputs(self.group),
            "constants": self.group.get("constants", {}),
            "nodes": [{"inputs": list(self.group["inputs"])} | self.node | {"name": "y"}],
            "outputs": outputs,
            "train": {"loss": outputs[0]},
        }
        return write_model(model, self.folder)

    def feed(self) -> Tensors:
        inputs = case_inputs(self.group).items()
        return {name: case_values(settings, self.batch) for name, settings in inputs}

    def stretched(self, factor: int) -> "Case":
        """Axes grow alike, so those that must agree still do.

        An axis of length 1 stays, as does one before the batch, which counts a recurrence's layers.
        One positive integer for each sample is its length, and grows with the sequences.
        """

        def grown(length: int | str) -> int | str:
            return length if length in ("batch", 1) else int(length) * factor

        def grown_input(settings: Json) -> Json:
            shape, limits = settings["shape"], settings["range"]
            if shape == ["batch"] and settings["dtype"] == "int32" and limits[0] > 0:
                return settings | {"range": [limit * factor for limit in limits]}
            first = shape.index("batch") if "batch" in shape else 0
            return settings | {"shape": [*shape[:first], *map(grown, shape[first:])]}

        inputs = {name: grown_input(settings) for name, settings in case_inputs(self.group).items()}
        widths = {key: grown(self.node[key]) for key in WIDTHS if key in self.node}
        return replace(self, group=self.group | {"inputs": inputs}, node=self.node | widths)

    def sample_elements(self) -> float:
        """Of its largest input or output; infinite if the op does not take these shapes."""
        feed = replace(self, batch=2).feed()
        try:
            results = Network(Model(self.write()), feed).module(*feed.values())
        except REFUSALS:
            return math.inf
        return max(int(tensor.numel()) for tensor in [*feed.values(), *results.values()]) / 2

    def resized(self, size: Size) -> "Case":
        for case in map(self.stretched, size.stretches):
            shapes = [settings["shape"] for settings in case_inputs(case.group).values()]
            if (
                max(math.prod(dim for dim in shape if dim != "batch") for shape in shapes)
                > SAMPLE_ELEMENTS
            ):
                continue
            if (elements := case.sample_elements()) <= SAMPLE_ELEMENTS:
                doublings = min(round(math.log2(size.elements / elements)), 14)
                return replace(case, batch=(1 << doublings) + size.extra_rows)
        return self


def torch_step(case: Case) -> Callable[[], object]:
    """The same job as dagweft's: copy the operands in, and give dense results and gradients."""
    feed = case.feed()
    network = Network(Model(case.write()), feed)
    network.set_training(True)
    inputs = [values.requires_grad_(values.is_floating_point()) for values in feed.values()]
    leaves = [tensor for tensor in [*inputs, *network.state().values()] if tensor.requires_grad]

    def forward() -> list[torch.Tensor]:
        results = [result.contiguous() for result in network.module(*inputs).values()]
        return [result for result in results if result.requires_grad]

    upstream = [torch.randn(result.shape) for result in forward()]
    copies = [(tensor.detach(), tensor.detach().clone()) for tensor in [*inputs, *upstream]]

    def step() -> object:
        for operand, source in copies:
            operand.copy_(source)
        if not upstream:
            return forward()
        gradients = torch.autograd.grad(forward(), leaves, upstream, materialize_grads=True)
        return [gradient.contiguous() for gradient in gradients]

    return step


class Turn(NamedTuple):
    ratio: float
    """PyTorch's time over ours; NaN if either side failed."""
    seconds: float
    kernels: list[str]


def torch_seconds(case: Case, warm_up_seconds: float = 0) -> float:
    """A few steps go untimed first, as on our side. It is NaN if PyTorch refuses the case."""
    try:
        step = torch_step(case)
        median_seconds(step, warm_up_seconds)
        return median_seconds(step, SECONDS)
    except REFUSALS as fault:
        print(f"PyTorch refuses {json.dumps(case.node)}: {fault}", file=sys.stderr)
        return math.nan


def our_turn(case: Case, theirs: float) -> Turn:
    command = [ROOT / "build/bin/dagweft_one_op", case.write(), case.batch, SECONDS]
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"dagweft fails on {json.dumps(case.node)}: {done.stderr}", file=sys.stderr)
        return Turn(math.nan, math.nan, [])
    ours, *kernels = done.stdout.splitlines()
    return Turn(theirs / float(ours), float(ours), kernels)


def take_turns(cases: list[Case]) -> list[Turn]:
    their_seconds = [torch_seconds(case) for case in cases]
    time.sleep(SETTLING_SECONDS)
    return [*map(our_turn, cases, their_seconds)]


def single_op_cases(text: str, folder: Path) -> Iterator[Case]:
    for group in json.loads((ROOT / "tests/ops/cases.json").read_text())["groups"]:
        for nodes in map(listed, group["cases"]):
            if len(nodes) == 1 and "blocks" not in group and re.search(text, json.dumps(nodes)):
                yield Case(group, nodes[0], group.get("batch", 5), folder)


def race(cases: list[Case]) -> Iterator[float]:
    """A turn is short, so a case that looks slow is settled by the median of three."""
    turns = [[turn] for turn in take_turns(cases)]
    doubtful = [index for index, own in enumerate(turns) if own[0].ratio < 1]
    for _ in range(2 if doubtful else 0):
        for index, turn in zip(doubtful, take_turns([cases[at] for at in doubtful]), strict=True):
            turns[index].append(turn)
    for case, own in zip(cases, turns, strict=True):
        ratio, seconds, kernels = statistics.median_low(own)
        shape = list(next(iter(case.feed().values())).shape)
        print(f"{ratio:7.2f} {seconds * 1e3:8.3f} ms  {json.dumps(case.node)} on {shape}")
        for kernel in kernels if ratio < SLOWER else []:
            print("       ", kernel)
        yield ratio


def race_at(size: Size, text: str) -> int:
    """Returns how many cases could not be raced."""
    with tempfile.TemporaryDirectory() as folder:
        cases = [case.resized(size) for case in single_op_cases(text, Path(folder))]
        if cases:
            torch_seconds(cases[0], FIRST_WARM_UP_SECONDS)
        ratios = [ratio for some in batched(cases, CASES_PER_TURN) for ratio in race([*some])]
    ratios = [ratio for ratio in ratios if not math.isnan(ratio)]
    failures = len(cases) - len(ratios)
    if ratios:
        print(
            f"{size.name}: {len(ratios)} cases, geometric mean "
            f"{statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}, "
            f"{sum(ratio < SLOWER for ratio in ratios)} more than 20% slower"
            + (f"; {failures} more failed\n" if failures else "\n")
        )
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench-ops", description=__doc__)
    parser.add_argument(
        "filter", nargs="?", default="", help="only the cases that match this pattern"
    )
    parser.add_argument("--size", choices=[size.name for size in SIZES], help="only this size")
    options = parser.parse_args()
    # The allocator reads its settings when the process starts.
    if not KEEP_MEMORY.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | KEEP_MEMORY)
    warnings.simplefilter("ignore", UserWarning)
    torch.set_flush_denormal(True)
    sizes = [size for size in SIZES if options.size in (None, size.name)]
    return 1 if sum(race_at(size, options.filter) for size in sizes) else 0


if __name__ == "__main__":
    sys.exit(main())
