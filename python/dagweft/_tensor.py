"""Tensors, and their operators."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import EllipsisType
from typing import Any, NoReturn

from dagweft._calls import apply
from dagweft.ops import Methods

Index = int | slice | EllipsisType | None


def binary(op: str, swapped: bool = False) -> Callable[[Tensor, Tensor | float], Tensor]:
    def method(self: Tensor, other: Tensor | float) -> Tensor:
        return apply(op, [other, self] if swapped else [self, other], {})[0]

    return method


def unary(op: str) -> Callable[[Tensor], Tensor]:
    return lambda self: apply(op, [self], {})[0]


class Tensor(Methods):
    """Something that a model or a block declares or computes. It holds no values.

    Each op that takes one tensor first is also a method, as in `x.sum(dim=1)`.
    """

    # NumPy's numbers leave an operator to the tensor.
    __array_ufunc__ = None

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    @property
    def name(self) -> str:
        """As in a model file: `fc`, or `rnn:h_n` for a later output."""
        return str(self._handle.name())

    @property
    def shape(self) -> tuple[int | str, ...]:
        """A length that the data decides is its name or its formula, such as `"batch"`."""
        return tuple(self._handle.shape())

    @property
    def dtype(self) -> str:
        return str(self._handle.dtype())

    @property
    def inputs(self) -> list[Tensor]:
        """The tensors that it is computed from."""
        return [Tensor(handle) for handle in self._handle.inputs()]

    def named(self, name: str) -> Tensor:
        """Renames it, and returns it."""
        self._handle.named(name)
        return self

    def trainable(self, learns: bool) -> Tensor:
        """Says whether its node's weights learn, and returns it."""
        self._handle.trainable(learns)
        return self

    def requires_grad_(self, required: bool = True) -> Tensor:
        """Has `Model.backward` give the gradient of this input, and returns it."""
        self._handle.set_requires_grad(required)
        return self

    __add__, __radd__ = binary("add"), binary("add", swapped=True)
    __sub__, __rsub__ = binary("sub"), binary("sub", swapped=True)
    __mul__, __rmul__ = binary("mul"), binary("mul", swapped=True)
    __truediv__, __rtruediv__ = binary("div"), binary("div", swapped=True)
    __floordiv__, __rfloordiv__ = binary("floor_divide"), binary("floor_divide", swapped=True)
    __mod__, __rmod__ = binary("remainder"), binary("remainder", swapped=True)
    __pow__, __rpow__ = binary("pow"), binary("pow", swapped=True)
    __matmul__ = binary("matmul")
    __lt__, __le__, __gt__, __ge__ = binary("lt"), binary("le"), binary("gt"), binary("ge")
    __and__, __or__ = binary("logical_and"), binary("logical_or")
    __neg__, __abs__, __invert__ = unary("neg"), unary("abs"), unary("logical_not")

    def __eq__(self, other: Tensor | float) -> Tensor:  # type: ignore[override]
        return NotImplemented if other is None else binary("eq")(self, other)

    def __ne__(self, other: Tensor | float) -> Tensor:  # type: ignore[override]
        return NotImplemented if other is None else binary("ne")(self, other)

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> NoReturn:
        raise TypeError("a tensor has no values yet, so `if` cannot test it; use `dagweft.where`")

    def __iter__(self) -> NoReturn:
        raise TypeError("a tensor cannot be iterated over; use `split`, `chunk` or an index")

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """Takes integers, slices, `None` and `...`, as NumPy does."""
        items = key if isinstance(key, tuple) else (key,)
        ends = [place for place, item in enumerate(items) if item is ...]
        if len(ends) > 1:
            raise IndexError("an index can have only one `...`")
        end = ends[0] if ends else len(items)
        # Axes after `...` count from the last, so no shape needs to be known.
        result, dim = self, 0
        for item in items[:end]:
            result = indexed(result, dim, item)
            dim += item is None or isinstance(item, slice)
        dim = -1
        for item in reversed(items[end + 1 :]):
            result = indexed(result, dim, item)
            dim -= item is None or isinstance(item, slice)
        return result

    def __repr__(self) -> str:
        try:
            return f"<Tensor {self.name}: {self.dtype} [{', '.join(map(str, self.shape))}]>"
        except ValueError:  # Within a block, or behind a fault.
            return f"<Tensor {self.name}>"


def indexed(tensor: Tensor, dim: int, item: Any) -> Tensor:
    if item is None:
        return apply("unsqueeze", [tensor], {"dim": dim})[0]
    if isinstance(item, bool | Tensor):
        raise TypeError("an index is an integer or a slice; see `index_select` and `where`")
    if not isinstance(item, slice):
        return apply("select", [tensor], {"dim": dim, "index": operator.index(item)})[0]
    if item == slice(None):
        return tensor
    bounds = {"start": item.start, "end": item.stop, "step": item.step}
    return apply("slice", [tensor], {"dim": dim, **bounds})[0]
