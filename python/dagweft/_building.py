"""Blocks, and the ways to build one that models have too."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import dagweft._core as core
from dagweft._calls import apply, given
from dagweft._data import arrays_of
from dagweft._tensor import Tensor

Shape = Sequence[int | str]


def arithmetic(sign: str, swapped: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Expression, other: int | Expression) -> Expression:
        left, right = (other, self) if swapped else (self, other)
        return Expression(f"({left} {sign} {right})")

    return method


class Expression(str):
    """Stands for a var, or computes with vars, as `"4 * $width"` does in a model file."""

    __add__, __radd__ = arithmetic("+"), arithmetic("+", swapped=True)
    __sub__, __rsub__ = arithmetic("-"), arithmetic("-", swapped=True)
    __mul__, __rmul__ = arithmetic("*"), arithmetic("*", swapped=True)
    __floordiv__, __rfloordiv__ = arithmetic("/"), arithmetic("/", swapped=True)
    __mod__, __rmod__ = arithmetic("%"), arithmetic("%", swapped=True)


def dtype_name(dtype: DTypeLike) -> str:
    if isinstance(dtype, str):
        return dtype
    if dtype is float or dtype is int:
        return "float32" if dtype is float else "int32"
    return np.dtype(dtype).name


class Module:
    """What models and blocks have in common."""

    _core: Any

    def input(self, name: str, shape: Shape, dtype: DTypeLike = "float32") -> Tensor:
        """`shape` has lengths and names of dimensions: `("batch", 4)`."""
        return Tensor(self._core.input(name, shape, dtype_name(dtype)))

    def parameter(
        self, name: str, shape: Shape, init: str | dict[str, Any] | None = None
    ) -> Tensor:
        """`init` is as in a model file: `"zeros"`, or `{"type": "normal", "std": 0.02}`."""
        return Tensor(self._core.parameter(name, shape, init))

    def constant(self, name: str, values: ArrayLike) -> Tensor:
        return Tensor(self._core.constant(arrays_of({name: values})))

    def var(self, name: str, value: Any) -> Expression:
        """Declares a var, or changes its value. A block's vars are its attributes."""
        return Expression(self._core.var(name, value))

    def output(self, *tensors: Tensor) -> None:
        """Marks outputs. Without any, they are the nodes that nothing reads."""
        for tensor in tensors:
            self._core.output(tensor._handle)

    def tensor(self, name: str) -> Tensor:
        return Tensor(self._core.tensor(name))

    @property
    def nodes(self) -> list[Tensor]:
        """The first output of each."""
        return [Tensor(handle) for handle in self._core.nodes()]

    @property
    def outputs(self) -> list[Tensor]:
        return [Tensor(handle) for handle in self._core.outputs()]

    def _add(self, op: str, attributes: dict[str, Any]) -> Tensor:
        """For an op without inputs."""
        return Tensor(self._core.add(op, given(attributes)))

    def __repr__(self) -> str:
        return str(self._core.text()).rstrip()


class Block(Module):
    """A network that serves as an op. Each use has weights of its own.

    It is built as a model is, and cannot be changed after its first use.
    """

    def __init__(self, name: str) -> None:
        self._core = core.Block.named(name)

    @staticmethod
    def load(file: str | os.PathLike[str], name: str) -> Callable[..., Any]:
        """The block of that name in a model file, or in the standard library: `"std:resnet"`."""
        path = os.fspath(file)
        op = (name, path if path.startswith("std:") else os.path.abspath(path))
        return lambda *inputs, **attributes: one_or_all(apply(op, inputs, attributes))

    def input(self, name: str, shape: Shape | None = None, dtype: DTypeLike = "float32") -> Tensor:
        """A shape is only an example, which makes shapes known inside the block."""
        if shape is None:
            return Tensor(self._core.shapeless_input(name))
        return super().input(name, shape, dtype)

    def __call__(self, *inputs: Tensor | float, **attributes: Any) -> Any:
        """Its output, or a tuple of several. Keywords set its vars, and keys such as `repeat`."""
        return one_or_all(apply(self._core, inputs, attributes))


def one_or_all(outputs: tuple[Tensor, ...]) -> Tensor | tuple[Tensor, ...]:
    return outputs[0] if len(outputs) == 1 else outputs


def block(function: Callable[..., Tensor | Sequence[Tensor]]) -> Block:
    """Makes a block of a function. Parameters are its inputs, or with a default its vars."""
    made = Block(function.__name__)
    arguments = {
        name: made.input(name) if one.default is one.empty else made.var(name, one.default)
        for name, one in inspect.signature(function).parameters.items()
    }
    result = function(**arguments)
    made.output(*([result] if isinstance(result, Tensor) else result))
    return made
