"""Compares imports that have named dimensions with ONNX Runtime, at several sizes of those.

The models are those of spelt_out.txt, and seeded chains of ops that move and measure axes.
usage: check_import.py [CHAINS [FIRST_SEED]]
"""

import random
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from import_many import import_and_run
from onnx import helper, numpy_helper
from program import Arrays, Refusal

SIZES = ((2, 7, 12), (3, 64, 5), (1, 1, 1))
LAST = 2**63 - 1


def runtime_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def random_feed(session: onnxruntime.InferenceSession, sizes: tuple[int, ...]) -> Arrays:
    """The named dimensions take those sizes, in the order in which they appear."""
    named: dict[str, int] = {}
    values = np.random.default_rng(sizes)
    feed = {}
    for port in session.get_inputs():
        shape = [
            dim if isinstance(dim, int) else named.setdefault(dim, sizes[len(named) % len(sizes)])
            for dim in port.shape
        ]
        feed[port.name] = values.normal(size=shape).astype(np.float32)
    return feed


def compare(model: onnx.ModelProto) -> tuple[list[str], int, list[Refusal]]:
    """The ops of the import, at how many sizes it agrees, and why it refuses the others."""
    session = runtime_session(model)
    trials = []
    for feed in (random_feed(session, sizes) for sizes in SIZES):
        # Its errors, for sizes that do not suit the model, share no base.
        with suppress(Exception):
            trials.append((feed, session.run(None, feed)[0]))
    ops, outcomes = import_and_run(model, [feed for feed, _ in trials])
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
    for outcome, (_, expected) in zip(outcomes, trials, strict=True):
        if not isinstance(outcome, Refusal):
            tolerance = 1e-5 * abs(expected).max(initial=1)
            np.testing.assert_allclose(outcome["y"], expected, atol=tolerance, strict=True)
    return ops, len(trials) - len(refusals), refusals


def check_spelt_out(text: str) -> None:
    heading, graph = text.split("\n", 1)
    opset, ops = heading.split(": ")
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> {graph}')
    for port in [port for port in model.graph.input if "." in port.name]:
        shape = [dim.dim_value for dim in port.type.tensor_type.shape.dim]
        weight = np.random.default_rng(shape).normal(size=shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weight, port.name))
        model.graph.input.remove(port)
    found, agreed, refusals = compare(model)
    assert ops in ("any", " ".join(found)), f"{heading} became {found}"
    assert agreed == len(SIZES), f"{heading} did not run: {refusals}"


class Chain:
    """Random ops on a tensor of three axes, each of which keeps that rank."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.x = "x"
        steps: list[Callable[[int], str]] = [
            self.slice,
            self.slice_by_length,
            self.pad,
            self.pool,
            self.join,
            self.regroup,
            self.count,
            self.resize,
        ]
        for _ in range(3):
            self.x = self.random.choice(steps)(self.random.randrange(3))
        # Adding the result's own lengths shows whether they were folded rightly.
        for axis in range(3):
            self.x = self.op(
                "Add", self.x, self.op("Cast", self.length(axis), to=onnx.TensorProto.FLOAT)
            )
        self.nodes[-1].output[0] = "y"

    def model(self) -> onnx.ModelProto:
        shape = self.random.choice([["N", "T", "W"], ["N", 6, "T"], ["N", "T", 6], [3, 7, 8]])
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "chain", [x], [y])
        return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])

    def op(self, op: str, *inputs: str | list[int] | list[float], **attributes: object) -> str:
        names = [
            given
            if isinstance(given, str)
            else self.op(
                "Constant", **{"value_ints" if isinstance(given[0], int) else "value_floats": given}
            )
            for given in inputs
        ]
        self.nodes.append(helper.make_node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def pick(self, *choices: int) -> list[int]:
        return [self.random.choice(choices)]

    def length(self, axis: int) -> str:
        return self.op("Shape", self.x, start=axis, end=axis + 1)

    def slice(self, axis: int) -> str:
        if self.random.random() < 0.3:
            return self.op(
                "Slice",
                self.x,
                self.pick(-1, -2, 3, LAST),
                self.pick(0, -LAST, -5),
                [axis],
                self.pick(-1, -2),
            )
        return self.op(
            "Slice",
            self.x,
            self.pick(0, 0, 1, -1, -3),
            self.pick(LAST, LAST, -1, 1, 4),
            [axis],
            self.pick(1, 1, 2, 3),
        )

    def slice_by_length(self, axis: int) -> str:
        bound = self.op(
            self.random.choice(["Div", "Sub", "Mod", "Min"]), self.length(axis), self.pick(2, 3)
        )
        bound = self.op(self.random.choice(["Identity", "Neg"]), bound)
        if self.random.random() < 0.5:
            return self.op("Slice", self.x, [0], bound, [axis])
        return self.op("Slice", self.x, bound, [LAST], [axis])

    def pad(self, axis: int) -> str:
        mode = self.random.choice(["constant", "edge", "reflect"])
        return self.op("Pad", self.x, self.pick(0, 1, 2) + self.pick(0, 1), "", [axis], mode=mode)

    def pool(self, _: int) -> str:
        kernel = self.pick(2, 3, 4)
        pads = self.pick(*range(kernel[0])) + self.pick(*range(kernel[0]))
        op, more = self.random.choice(
            [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]
        )
        return self.op(
            op,
            self.x,
            kernel_shape=kernel,
            strides=self.pick(1, 2, 3),
            pads=pads,
            ceil_mode=self.random.randrange(2),
            **more,
        )

    def join(self, axis: int) -> str:
        if self.random.random() < 0.5:
            return self.op("Concat", self.x, self.op("ReduceMax", self.x, [axis]), axis=axis)
        return self.op("Tile", self.x, [2 if place == axis else 1 for place in range(3)])

    def regroup(self, axis: int) -> str:
        moved = self.op("Transpose", self.x, perm=self.random.sample(range(3), 3))
        parts = [self.length(axis), self.op("Identity", [-1]), self.length((axis + 1) % 3)]
        self.random.shuffle(parts)
        return self.op("Reshape", moved, self.op("Concat", *parts, axis=0))

    def count(self, _: int) -> str:
        start, step = self.pick(0, 2, -3), self.pick(1, 2, -1)
        end = self.op("Add", self.op("Mul", self.length(2), step), start)
        places = self.op("Range", *(self.op("Squeeze", bound) for bound in (start, end, step)))
        return self.op(
            "Mul",
            self.op("CumSum", self.x, self.op("Squeeze", [2])),
            self.op("Cast", places, to=onnx.TensorProto.FLOAT),
        )

    def resize(self, _: int) -> str:
        return self.op(
            "Resize",
            self.x,
            "",
            [1.0, 1.0, self.random.choice([0.5, 2.0, 3.0, 1.5])],
            mode=self.random.choice(["nearest", "linear"]),
            nearest_mode=self.random.choice(["floor", "round_prefer_floor"]),
            coordinate_transformation_mode=self.random.choice(
                ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
            ),
        )


def main(chains: int = 400, first_seed: int = 0) -> None:
    texts = Path(__file__).with_name("spelt_out.txt").read_text().split("\n== ")[1:]
    for text in texts:
        check_spelt_out(text)
    ran = 0
    for seed in range(first_seed, first_seed + chains):
        model = Chain(seed).model()
        try:
            ran += compare(model)[1] > 0
        except Refusal:
            continue
        except AssertionError as fault:
            sys.exit(f"chain {seed} is wrong:\n{onnx.printer.to_text(model)}\n{fault}")
    print(f"{len(texts)} spelt-out models and {ran} of {chains} chains agree with ONNX Runtime")
    assert ran >= chains // 2, "too many chains were refused"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
