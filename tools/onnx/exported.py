"""Exports a model, and holds the file to ONNX's checker and to dagweft's own results."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from program import Arrays, dagweft
from safetensors.numpy import save_file

Json = dict[str, Any]
TOLERANCE = 2e-5  # Relative to an output's largest element, or to 1 if that is more.


class Fault(Exception):
    pass


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Fault(complaint)


def compare(actual: Arrays, expected: Arrays, who: str) -> None:
    require(actual.keys() == expected.keys(), f"{who} gives {list(actual)}, not {list(expected)}")
    for name, wanted in expected.items():
        given = actual[name]
        require(
            (given.shape, given.dtype) == (wanted.shape, wanted.dtype),
            f"{who} gives `{name}` as {given.dtype}{given.shape}, not {wanted.dtype}{wanted.shape}",
        )
        scale = np.abs(wanted[np.isfinite(wanted)], dtype=float).max(initial=1)
        close = np.isclose(given, wanted, rtol=0, atol=TOLERANCE * scale, equal_nan=True)
        require(
            close.all(), f"{who} gives {given[~close][:3]} in `{name}`, not {wanted[~close][:3]}"
        )


class Exported:
    def __init__(self, run: Path) -> None:
        self.file = run / "model.onnx"
        dagweft("export", run, "-o", self.file)
        onnx.checker.check_model(self.file, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.file, options)
        self.inputs = {port.name: port for port in self.session.get_inputs()}
        self.free = {dim for port in self.inputs.values() for dim in port.shape if type(dim) is str}

    def __call__(self, feed: Arrays) -> Arrays:
        """The outputs, which must have the shapes that the file declares."""
        sizes = {
            dim: size
            for name, port in self.inputs.items()
            for dim, size in zip(port.shape, feed[name].shape, strict=True)
        }
        results = self.session.run(None, {name: feed[name] for name in self.inputs})
        declared = onnx.load(self.file).graph.output
        for port, result in zip(declared, results, strict=True):
            for dim, size in zip(port.type.tensor_type.shape.dim, result.shape, strict=True):
                stated = sizes[dim.dim_param] if dim.dim_param else dim.dim_value or size
                require(stated == size, f"`{port.name}` is {result.shape}, against its declaration")
        return {port.name: result for port, result in zip(declared, results, strict=True)}

    def by_reference(self, feed: Arrays) -> Arrays:
        """The outputs as ONNX's own slow implementation computes them."""
        evaluator = ReferenceEvaluator(str(self.file))
        return dict(zip(evaluator.output_names, evaluator.run(None, feed), strict=True))

    def metadata(self, key: str) -> Json:
        return json.loads(self.session.get_modelmeta().custom_metadata_map[key])


def write_random_run(model: Json, run: Path, random: np.random.Generator) -> None:
    """No weight is 0 or 1, which would hide faults."""
    (run / "model.json").write_text(json.dumps(model))
    weights = {}
    for name, shape in json.loads(dagweft("summary", run, "--json"))["weights"].items():
        if not name.endswith("num_batches_tracked"):
            centre = 1 if name.endswith("running_var") else 0
            weights[name] = np.array(centre + random.uniform(-0.4, 0.4, shape), np.float32)
    save_file(weights, run / "weights.safetensors")


def random_values(settings: Json, sizes: dict[str, int], random: np.random.Generator) -> np.ndarray:
    """For an input as tests/ops/cases.json describes them."""
    shape = [sizes.get(dim, dim) for dim in settings["shape"]]
    low, high = settings.get("range", (-2, 2))
    if settings.get("dtype") == "bool":
        return np.array(random.random(shape) < 0.5)
    if settings.get("dtype") == "int32":
        return np.array(random.integers(low, high + 1, shape), np.int32)
    values = random.uniform(low, high, shape)
    return np.array(np.round(values) if settings.get("whole") else values, np.float32)
