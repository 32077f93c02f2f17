"""A block's own `backward` as a `torch.autograd.Function`."""

from typing import Any

import torch
from model_file import Link, Operand, Step
from torch import Tensor, nn
from torch_ops import make_module


class OwnGradient(nn.Module):
    """Takes the block's outputs and then its inputs, and passes on the outputs."""

    def __init__(self, steps: list[Step], gradients: list[Operand], outputs: int) -> None:
        super().__init__()
        self.steps, self.gradients, self.outputs = steps, gradients, outputs

    def input_gradients(self, arguments: list[Any]) -> list[Tensor]:
        values = {f"#{place}": value for place, value in enumerate(arguments)}

        def value_of(operand: Operand) -> Any:
            return values[operand.path] if isinstance(operand, Link) else operand

        for step in self.steps:
            inputs = [value_of(operand) for operand in step.inputs]
            values[step.path] = make_module(step.op, step.attributes, inputs)(*inputs)
        return [value_of(gradient) for gradient in self.gradients]

    def forward(self, *operands: Any) -> tuple[Tensor, ...]:
        outputs = [output.detach() for output in operands[: self.outputs]]
        inputs = operands[self.outputs :]
        input_gradients = self.input_gradients

        class Function(torch.autograd.Function):
            @staticmethod
            def forward(_context: Any, *_inputs: Any) -> tuple[Tensor, ...]:
                return tuple(output.clone() for output in outputs)

            @staticmethod
            def backward(_context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
                gradients = input_gradients([*upstream, *inputs, *outputs])
                return (*gradients, *[None] * (len(inputs) - len(gradients)))

        return Function.apply(*inputs)
