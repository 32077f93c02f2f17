"""The layers for tables, which PyTorch lacks, in its terms."""

import math

import torch
from torch import Tensor, nn


class QuantileBins(nn.Module):
    edges: Tensor
    range: Tensor

    def __init__(self, features: int, bins: int = 32) -> None:
        super().__init__()
        self.register_buffer("edges", torch.zeros(features, bins + 1))
        self.register_buffer("range", torch.zeros(2, features))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        clamped = x.clamp(self.range[0], self.range[1])
        widths = self.edges.diff()
        slopes = torch.where(widths > 0, widths.reciprocal(), 0)
        return ((clamped[..., None] - self.edges[:, :-1]) * slopes).clamp(0, 1), clamped


class Gate(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        return (x.movedim(1, -1) * self.weight).movedim(-1, 1)


def ensemble_mean(members: Tensor, logits: bool = False) -> Tensor:
    if not logits:
        return members.mean(1)
    return members.log_softmax(-1).logsumexp(1) - math.log(members.shape[1])


def poisson_deviance(
    rate: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    losses = 2 * (torch.xlogy(target, target / rate) - target + rate)
    weight = torch.ones_like(losses) if weight is None else weight.expand_as(losses)
    if reduction == "none":
        return losses * weight
    return (losses * weight).sum() / (weight.sum() if reduction == "mean" else 1)
