"""Rotary positions and shared heads, which PyTorch has no modules for, in its terms."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def rotate_pairs(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool = False) -> Tensor:
    width = 2 * cos.shape[-1]
    if width < x.shape[-1]:
        return torch.cat([rotate_pairs(x[..., :width], cos, sin, interleaved), x[..., width:]], -1)
    first, second = x.unflatten(-1, (-1, 2)).unbind(-1) if interleaved else x.chunk(2, -1)
    turned = [first * cos - second * sin, second * cos + first * sin]
    return torch.stack(turned, -1).flatten(-2) if interleaved else torch.cat(turned, -1)


def stretched(
    frequencies: Tensor,
    factor: float = 1,
    original_max_position_embeddings: int | None = None,
    low_freq_factor: float = 1,
    high_freq_factor: float = 4,
) -> Tensor:
    if original_max_position_embeddings is None:
        return frequencies / factor
    turns = original_max_position_embeddings * frequencies / (2 * math.pi)
    kept = ((turns - low_freq_factor) / (high_freq_factor - low_freq_factor)).clamp(0, 1)
    return torch.lerp(frequencies / factor, frequencies, kept)


def rotary_embedding(
    x: Tensor,
    positions: Tensor | None = None,
    *,
    num_heads: int | None = None,
    base: float = 10000,
    rotary_dim: int | None = None,
    interleaved: bool = False,
    dim: int = -2,
    **scaling: Any,
) -> Tensor:
    heads = x.unflatten(-1, (num_heads, -1)) if num_heads else x
    width = rotary_dim or heads.shape[-1]
    frequencies = stretched(1 / base ** (torch.arange(0, width, 2) / width), **scaling)
    if positions is None:
        positions = torch.arange(x.shape[dim])
    shape = [len(positions) if positions.dim() == 2 else 1] + [1] * (heads.dim() - 1)
    shape[dim % x.dim()] = x.shape[dim]
    angles = positions.reshape(shape) * frequencies
    return rotate_pairs(heads, angles.cos(), angles.sin(), interleaved).reshape(x.shape)


class GroupedAttention(nn.Module):
    """`nn.MultiheadAttention`'s weights, with fewer rows for the keys and values."""

    def __init__(
        self,
        widths: list[int],
        num_heads: int,
        num_key_value_heads: int,
        dropout: float = 0,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.head_width, self.dropout = widths[0] // num_heads, dropout
        self.rows = [widths[0], *[self.head_width * num_key_value_heads] * 2]
        self.shapes = (
            {"in_proj_weight": (sum(self.rows), widths[0])}
            if len(set(widths)) == 1
            else {f"{name}_proj_weight": (self.rows[n], widths[n]) for n, name in enumerate("qkv")}
        )
        for name, shape in self.shapes.items():
            setattr(self, name, nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape))))
        self.in_proj_bias = nn.Parameter(torch.zeros(sum(self.rows))) if bias else None
        self.out_proj = nn.Linear(widths[0], widths[0], bias)

    def attend(self, sources: tuple[Tensor, ...], mask: Tensor | None, is_causal: bool) -> Tensor:
        weights = [getattr(self, name) for name in self.shapes]
        if len(weights) == 1:
            weights = weights[0].split(self.rows)
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.split(self.rows)
        heads = [
            functional.linear(*operands).unflatten(-1, (-1, self.head_width)).transpose(1, 2)
            for operands in zip(sources, weights, biases, strict=True)
        ]
        mixed = functional.scaled_dot_product_attention(
            *heads, mask, self.dropout * self.training, is_causal, enable_gqa=True
        )
        return self.out_proj(mixed.transpose(1, 2).flatten(2))
