"""Applies an op to tensors."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagweft._core as core

if TYPE_CHECKING:
    from dagweft._tensor import Tensor


def is_tensor(value: Any) -> bool:
    return isinstance(getattr(value, "_handle", None), core.Tensor)


def given(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None}


def operand(value: Any) -> Any:
    if is_tensor(value):
        return value._handle
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, bool) else value
    raise TypeError(
        f"an op takes tensors and numbers, not a {type(value).__name__}; "
        "`model.constant(name, values)` makes a tensor of an array"
    )


def apply(op: Any, inputs: Sequence[Any], attributes: dict[str, Any]) -> tuple[Tensor, ...]:
    """Inputs at the end and attributes are left out where they are None."""
    inputs = list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    if not any(map(is_tensor, inputs)):
        raise TypeError("an op needs a tensor among its inputs")
    attributes = given(attributes)
    nodes = {
        key: attributes.pop(key) for key in ("share", "after") if is_tensor(attributes.get(key))
    }
    handles = core.call(op, [operand(value) for value in inputs], attributes)
    for key, node in nodes.items():
        getattr(handles[0], key)(node._handle)
    # The class cannot be imported here, since it inherits the ops.
    kind = type(next(filter(is_tensor, inputs)))
    return tuple(map(kind, handles))


def call(op: str, *inputs: Tensor | float, **attributes: Any) -> tuple[Tensor, ...]:
    """Applies the op of that name, and returns all its outputs."""
    return apply(op, inputs, attributes)
