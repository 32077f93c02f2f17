"""Models from tensors, functions and dicts."""

import inspect
import json
import keyword
import pickle
from typing import Any

import numpy as np
import pytest
from conftest import Command, small_network

import dagweft
from dagweft import Expression, Tensor

VALUES = np.random.default_rng(0).uniform(0.5, 2, (2, 4, 3)).astype(np.float32)


def computed(function: Any) -> np.ndarray:
    model = dagweft.Model()
    model.output(function(model.input("x", ("batch", 4, 3))).named("y"))
    return model.forward({"x": VALUES})["y"]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: 2 * x - 1 / x + x**2,
        lambda x: np.float32(3) - abs(-x),
        lambda x: 2**x,
        lambda x: (x > 1) & ~(x >= 1.5) | (x == 0),
        lambda x: x[:, 1],
        lambda x: x[..., -1],
        lambda x: x[:, None, 1:4:2, :-1],
        lambda x: x[:, 0, ..., None],
        lambda x: x[:, :3] @ x[:, 1:],
    ],
)
def test_operators_and_indices_are_numpys(formula: Any) -> None:
    actual, expected = computed(formula), formula(VALUES)
    assert actual.dtype == expected.dtype and actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_ops_take_lists_and_give_several_outputs() -> None:
    swapped = computed(lambda x: dagweft.concat(x.chunk(2, dim=1)[::-1], dim=1))
    np.testing.assert_array_equal(swapped, np.roll(VALUES, 2, axis=1))
    output, h_n, _ = dagweft.Model().input("x", ("batch", "time", 3)).lstm(hidden_size=5)
    assert output.shape == ("batch", "time", 5) and h_n.name.endswith(":h_n")


def test_each_op_of_the_command_line_is_a_function(command: Command) -> None:
    listed = {line.split()[0] for line in command("ops").splitlines() if "   " in line}
    assert {"linear", "relu", "einsum"} <= listed <= set(dagweft.ops.__all__)
    for name in dagweft.ops.__all__:
        function = getattr(dagweft, name)
        assert function is getattr(dagweft.ops, name) and function.__doc__
        assert not any(map(keyword.iskeyword, inspect.signature(function).parameters))


def test_a_fault_has_its_code_and_the_users_line() -> None:
    model = dagweft.Model()
    x, y = model.input("x", ("batch", 3)), model.input("y", ("batch", 4))
    with pytest.raises(dagweft.Error, match="test_building.py") as raised:
        x + y
    assert raised.value.code == "shape" and model.nodes == []
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, str(copy)) == ("shape", str(raised.value))


def test_what_a_tensor_cannot_do_is_a_type_error() -> None:
    x: Any = dagweft.Model().input("x", ("batch", 3))
    misuses: list[Any] = [bool, list, lambda x: x + np.ones(3), lambda x: x[x], lambda x: x + "1"]
    for misuse in misuses:
        with pytest.raises(TypeError):
            misuse(x)
    with pytest.raises(TypeError, match="tensor"):
        dagweft.relu(1.0)


def test_a_dict_is_a_model_file(command: Command) -> None:
    model = small_network()
    model.save_definition("model.json")
    command("check", "model.json")
    with open("model.json") as file:
        assert dagweft.Model.load(json.load(file)).to_dict() == model.to_dict()


def test_check_lists_the_faults_of_a_dict() -> None:
    nodes = [{"op": "rleu", "inputs": ["x"]}, {"op": "relu", "inputs": ["x"], "slope": 1}]
    faults = dagweft.check({"inputs": {"x": {"shape": ["batch", 2]}}, "nodes": nodes})
    assert {fault.code for fault in faults} == {"unknown-op", "unknown-key"}
    assert "relu" in "".join(map(str, faults))
    assert small_network().check() == []


def test_a_dict_that_holds_itself_is_refused() -> None:
    loop: dict[str, Any] = {}
    loop["vars"] = loop
    with pytest.raises(ValueError, match="nested"):
        dagweft.Model.load(loop)


def test_each_use_of_a_block_has_its_own_weights() -> None:
    @dagweft.block
    def widened(x: Tensor, width: int | Expression = 2) -> Tensor:
        return x.linear(2 * width, name="fc").relu()

    model = dagweft.Model()
    second = widened(widened(model.input("x", ("batch", 3)), name="a"), name="b", width=5)
    assert second.shape == ("batch", 10)
    weights = model.weights()
    assert (weights["a.fc.weight"].shape, weights["b.fc.weight"].shape) == ((4, 3), (10, 4))


def test_a_shared_layer_has_one_weight() -> None:
    model = dagweft.Model()
    first = model.input("x", ("batch", 3)).linear(3, name="fc", bias=False)
    first.linear(3, bias=False, share=first)
    assert list(model.weights()) == ["fc.weight"]


def test_backward_gives_the_gradients_of_the_formula() -> None:
    model = dagweft.Model()
    x = model.input("x", ("batch", 4, 3)).requires_grad_()
    scale = model.constant("scale", np.array([1.0, 2.0, 3.0]))
    model.add_loss((x * x * scale * model.parameter("w", (3,), "ones")).sum())
    model.forward({"x": VALUES}, training=True)
    gradients = model.backward()
    np.testing.assert_allclose(gradients["x"], 2 * VALUES * [1, 2, 3], rtol=1e-5)
    np.testing.assert_allclose(gradients["w"], (VALUES**2).sum((0, 1)) * [1, 2, 3], rtol=1e-5)


def test_a_notebook_shows_the_drawing() -> None:
    drawing = small_network()._repr_svg_()
    assert "<svg" in drawing and "hidden" in drawing
