"""The draws of `rand` and its kin in one `dagweft run`, so that a model with them can be compared.

Two frameworks never draw alike, so this follows dagweft's generator. Its distribution is tested in
tests/api/sampling_test.cpp.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

OPS = ("rand", "randn", "rand_like", "randn_like")
ALL_BITS = 2**64 - 1


def derive_key(key: int, *counters: int) -> int:
    for counter in counters:
        key = (key + (counter + 1) * 0x9E3779B97F4A7C15) & ALL_BITS
        key = ((key ^ key >> 30) * 0xBF58476D1CE4E5B9) & ALL_BITS
        key = ((key ^ key >> 27) * 0x94D049BB133111EB) & ALL_BITS
        key ^= key >> 31
    return key


def scramble(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ bits >> 16) * np.uint32(0x7FEB352D)
    bits = (bits ^ bits >> 15) * np.uint32(0x846CA68B)
    return bits ^ bits >> 16


def uniform(key: int, count: int) -> Tensor:
    first = scramble(np.arange(count, dtype=np.uint32) + np.uint32(key & 0xFFFFFFFF))
    return torch.tensor((scramble(first ^ np.uint32(key >> 32)) >> 8) / 2**24, dtype=torch.float32)


class Draws(nn.Module):
    """`batch_axis` is None for a shape without one."""

    def __init__(self, op: str, key: int, shape: list[int], batch_axis: int | None) -> None:
        super().__init__()
        rest = list(shape)
        rows = 1 if batch_axis is None else rest.pop(batch_axis)

        def stream(number: int) -> Tensor:
            keys = [derive_key(key, number, derive_key(0, 1, row)) for row in range(rows)]
            draws = torch.stack([uniform(own, math.prod(rest)).view(rest) for own in keys])
            return draws[0] if batch_axis is None else draws.movedim(0, batch_axis)

        self.values = stream(0)
        if op.startswith("randn"):
            self.values = (-2 * (1 - stream(0)).log()).sqrt() * (2 * math.pi * stream(1)).cos()

    def forward(self, *_: Tensor) -> Tensor:
        return self.values
