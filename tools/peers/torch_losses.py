"""The losses whose operands differ from PyTorch's, or that it lacks, in its terms."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def reduced(losses: Tensor, reduction: str) -> Tensor:
    return losses if reduction == "none" else getattr(losses, reduction)()


def quantile_loss(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    quantiles: float | list[float],
    reduction: str = "mean",
) -> Tensor:
    levels = x.new_tensor(quantiles).squeeze()
    error = (target[..., None] if levels.dim() else target) - x
    losses = torch.maximum(levels * error, (levels - 1) * error)
    losses = losses.mean(-1) if levels.dim() else losses
    if weight is None:
        return reduced(losses, reduction)
    weight = weight.reshape(*weight.shape, *[1] * (losses.dim() - weight.dim())).expand_as(losses)
    return reduced(losses * weight, reduction) / (weight.mean() if reduction == "mean" else 1)


def ctc_loss(log_probs: Tensor, targets: Tensor, *lengths: Tensor, **attributes: Any) -> Tensor:
    whole = [torch.full((len(x),), x.shape[1]) for x in (log_probs, targets)]
    steps, labels = *lengths, *whole[len(lengths) :]
    return functional.ctc_loss(log_probs.transpose(0, 1), targets, steps, labels, **attributes)


PYTORCH_CTC_LOSS = functional.ctc_loss


def ctc_loss_of_any_scores(
    scores: Tensor,
    targets: Tensor,
    steps: Tensor,
    labels: Tensor,
    reduction: str = "mean",
    **attributes: Any,
) -> Tensor:
    """PyTorch's gradient has `exp(scores)` added, which only a `log_softmax` before it cancels."""
    losses = PYTORCH_CTC_LOSS(scores, targets, steps, labels, reduction="none", **attributes)
    is_counted = (torch.arange(len(scores))[:, None] < steps) & (losses != 0)
    mass = (scores.exp().sum(2) * is_counted).sum(0)
    losses = losses - (mass - mass.detach())
    return reduced(losses / labels.clamp(min=1) if reduction == "mean" else losses, reduction)


def ctc_greedy_decode(
    log_probs: Tensor, input_lengths: Tensor | None = None, blank: int = 0
) -> tuple[Tensor, Tensor]:
    best = log_probs.argmax(2)
    is_kept = (best != blank) & (best != functional.pad(best, (1, -1), value=-1))
    if input_lengths is not None:
        is_kept &= torch.arange(best.shape[1]) < input_lengths[:, None]
    lengths = is_kept.sum(1)
    is_label = torch.arange(best.shape[1]) < lengths[:, None]
    return torch.full_like(best, -1).masked_scatter(is_label, best[is_kept]), lengths
