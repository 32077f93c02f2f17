"""Imports and runs the tests that the onnx package holds: each must be right, or refused clearly.

usage: check_suite.py [--verbose] [--variant NAME]... [TEXT]
"""

import argparse
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from import_many import import_and_run
from onnx import numpy_helper
from program import Arrays, Refusal, dagweft, run

DATA = Path(onnx.__file__).parent / "backend/test/data"
LEAST_NODE_PASSES = 1072
LIGHT_MODELS = (
    "resnet50",
    "densenet121",
    "inception_v1",
    "inception_v2",
    "shufflenet",
    "squeezenet",
)

# The inputs of each op that give shapes or axes. dagweft needs those to be constants.
SHAPE_INPUTS = {
    "CenterCropPad": [1],
    "ConstantOfShape": [0],
    "CumProd": [1],
    "CumSum": [1],
    "Expand": [1],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reduce.*": [1],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "TopK": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}
WITH_WEIGHTS = r"Conv.*|Gemm|MatMul|.*Normalization|PRelu|RNN|GRU|LSTM|Gather|Clip|Trilu|Pad"


@dataclass
class Case:
    model: onnx.ModelProto
    feed: Arrays
    expected: Arrays

    def make_constant(self, names: list[str]) -> None:
        for name in names:
            if name in self.feed:
                self.model.graph.initializer.append(
                    numpy_helper.from_array(self.feed.pop(name), name)
                )


def stored_arrays(files: list[Path], ports: list[onnx.ValueInfoProto]) -> Arrays:
    return {
        port.name: numpy_helper.to_array(onnx.load_tensor(file))
        for port, file in zip(
            ports, sorted(files, key=lambda file: (len(file.name), file.name)), strict=True
        )
        if port.type.HasField("tensor_type")
    }


def fed_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    stored = {tensor.name for tensor in model.graph.initializer}
    return [port for port in model.graph.input if port.name not in stored]


def suite_case(folder: Path) -> Case:
    data = folder / "test_data_set_0"
    model = onnx.load(folder / "model.onnx")
    feed = stored_arrays([*data.glob("input_*")], fed_inputs(model))
    case = Case(model, feed, stored_arrays([*data.glob("output_*")], [*model.graph.output]))
    # An expanded case spells out the one node of another, and has the same inputs.
    plain = folder.with_name(re.sub("_expanded.*", "", folder.name)) / "model.onnx"
    for node in onnx.load(plain).graph.node if plain.exists() else case.model.graph.node:
        for op, places in SHAPE_INPUTS.items():
            if re.fullmatch(op, node.op_type):
                case.make_constant(
                    [name for place, name in enumerate(node.input) if place in places]
                )
    return case


def with_constant_weights(case: Case) -> bool:
    """As in real models, which reaches the layers that learn."""
    nodes = case.model.graph.node
    if len(nodes) != 1 or not re.fullmatch(WITH_WEIGHTS, nodes[0].op_type):
        return False
    case.make_constant(nodes[0].input[:1] if nodes[0].op_type == "Gather" else nodes[0].input[1:])
    return True


def with_all_constant(case: Case) -> bool:
    """Reaches the folding. Dropout in training mode is random, so it has no one right result."""
    case.make_constant(list(case.feed))
    return not any(
        node.op_type == "Dropout" and len(node.input) == 3 for node in case.model.graph.node
    )


def with_named_dimensions(case: Case) -> bool:
    """Axes of one length get one name. Those of length 1 stay, since they may broadcast."""
    for port in case.model.graph.input:
        for dim in port.type.tensor_type.shape.dim if port.name in case.feed else []:
            if dim.dim_value > 1:
                dim.dim_param = f"n{dim.dim_value}"
    return True


# Each changes a case, and says whether it applies.
VARIANTS: dict[str, Callable[[Case], bool]] = {
    "plain": lambda case: True,
    "weights": with_constant_weights,
    "folded": with_all_constant,
    "named": with_named_dimensions,
}


def require_same(got: Arrays, expected: Arrays) -> None:
    """To the tolerances of ONNX's own runner, but for sums that cancel to about 0."""
    assert got.keys() == expected.keys(), f"the outputs are {list(got)}"
    for name, wanted in expected.items():
        assert got[name].shape == wanted.shape, f"{name} is {got[name].shape}, not {wanted.shape}"
        if wanted.dtype.kind in "biu":
            assert got[name].dtype.kind in "biu", f"{name} is {got[name].dtype}"
            np.testing.assert_array_equal(got[name], wanted)
        else:
            np.testing.assert_allclose(got[name], wanted.astype(float), rtol=1e-3, atol=1e-6)


def by_library(case: Case) -> Arrays:
    (results,) = import_and_run(case.model, [case.feed])[1]
    assert not isinstance(results, Refusal), f"it imports, but does not run: {results}"
    return results


def by_program(case: Case) -> Arrays:
    with tempfile.TemporaryDirectory() as scratch:
        file, folder = Path(scratch, "model.onnx"), Path(scratch, "run")
        onnx.save(case.model, file)
        dagweft("import", file, "--out", folder)
        assert "digraph" in dagweft("draw", folder)
        return run(folder, case.feed)


def outcome_of(case: Case, compute: Callable[[Case], Arrays] = by_library) -> tuple[str, str]:
    try:
        got = compute(case)
        if any(node.op_type.startswith("Random") for node in case.model.graph.node):
            return "random", ""  # It has no one right result.
        require_same(got, case.expected)
    except Refusal as refusal:
        # A clear refusal says what is wrong, and where.
        is_clear = re.match(r"error: .+\n.*(= note: at|--> the) .*`", str(refusal))
        return ("refused", str(refusal).splitlines()[0]) if is_clear else ("WRONG", str(refusal))
    except (AssertionError, RuntimeError) as fault:
        return "WRONG", str(fault).strip()[:600]
    return "passed", ""


def light_outcome(name: str) -> tuple[str, str]:
    model = onnx.load(DATA / f"light/light_{name}.onnx")
    expected = stored_arrays([DATA / f"light/light_{name}_output_0.pb"], [*model.graph.output])
    (image,) = fed_inputs(model)
    shape = [dim.dim_value for dim in image.type.tensor_type.shape.dim]
    # ONNX's runner feeds these models a ramp.
    ramp = np.arange(np.prod(shape)).reshape(shape) / np.prod(shape)
    return outcome_of(Case(model, {image.name: ramp.astype(np.float32)}, expected), by_program)


def tally(
    title: str, names: list[str], judge: Callable[[str], tuple[str, str]], verbose: bool
) -> Counter[str]:
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, (outcome, detail) in zip(names, pool.map(judge, names), strict=True):
            counts[outcome] += 1
            if outcome == "WRONG" or (verbose and outcome == "refused"):
                print(f"{outcome} {name}: {detail}")
    print(
        f"{title}: {counts['passed']} passed, {counts['refused']} refused, {counts['WRONG']} wrong"
    )
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only the cases that match this")
    parser.add_argument("--variant", action="append", choices=VARIANTS)
    parser.add_argument("--verbose", action="store_true", help="print each refusal")
    options = parser.parse_args()

    def check(title: str, pattern: str, variant: str) -> Counter[str]:
        def judge(name: str) -> tuple[str, str]:
            case = suite_case(DATA / name)
            return outcome_of(case) if VARIANTS[variant](case) else ("skipped", "")

        names = sorted(str(folder.relative_to(DATA)) for folder in DATA.glob(pattern))
        return tally(
            title, [name for name in names if re.search(options.text, name)], judge, options.verbose
        )

    nodes = {
        name: check(f"node cases, {name}", "node/*", name) for name in options.variant or VARIANTS
    }
    old = check("old PyTorch exports", "pytorch-*/*", "plain")
    light_names = [name for name in LIGHT_MODELS if re.search(options.text, f"light/{name}")]
    light = tally("light models", light_names, light_outcome, verbose=True)
    too_few = "plain" in nodes and not options.text and nodes["plain"]["passed"] < LEAST_NODE_PASSES
    if too_few:
        print(f"at least {LEAST_NODE_PASSES} node cases must pass")
    return int(
        too_few or light["refused"] > 0 or any(c["WRONG"] for c in (*nodes.values(), old, light))
    )


if __name__ == "__main__":
    sys.exit(main())
