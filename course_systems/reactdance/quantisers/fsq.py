"""Finite scalar quantisation (Mentzer et al., 2023): a codebook that is a grid. Taught in chapter 4.

`levels` is always a tensor (d,) of whole numbers: how many values each of a code's d channels can take.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise


@exercise
def round_straight_through(z: Tensor) -> Tensor:
    """Round `z` (any shape) to whole numbers, with the gradient of the identity."""
    return z + (z.round() - z).detach()


@exercise
def bound(z: Tensor, levels: Tensor) -> Tensor:
    """Squash `z` (..., d) so that channel i can round to exactly levels[i] whole numbers, and 0 stays 0."""
    half_width = 1.001 * (levels - 1) / 2
    offset = 0.5 * (levels % 2 == 0)
    return half_width * torch.tanh(z + torch.atanh(offset / half_width)) - offset


def fsq(z: Tensor, levels: Tensor) -> Tensor:
    """The codes (..., d) of `z` (..., d): points of a grid that lies within [-1, 1]."""
    return round_straight_through(bound(z, levels)) / (levels // 2)


@exercise
def codes_to_indices(codes: Tensor, levels: Tensor) -> Tensor:
    """Number the codes (..., d) from 0 to prod(levels) - 1, as int64 (...). Channel 0 counts fastest."""
    digits = (codes * (levels // 2)).round().long() + levels // 2  # (..., d), each from 0 to L - 1
    place_values = levels.cumprod(0) // levels  # 1, L0, L0 * L1, ...
    return (digits * place_values).sum(-1)


@exercise
def indices_to_codes(indices: Tensor, levels: Tensor) -> Tensor:
    """The codes (..., d), as floats, that `codes_to_indices` numbers `indices` (...)."""
    place_values = levels.cumprod(0) // levels
    digits = indices[..., None] // place_values % levels  # (..., d)
    return (digits - levels // 2) / (levels // 2)


class Quantised(NamedTuple):
    """What a single-stage quantiser makes of vectors (..., C)."""

    vectors: Tensor  # (..., C), what the decoder gets
    indices: Tensor  # (...), the number of each vector's code
    loss: Tensor  # a scalar: what the quantiser adds to the training loss


class FSQ(nn.Module):
    """A bottleneck that passes vectors of `channels` numbers through a grid of prod(levels) codes."""

    levels: Tensor

    def __init__(self, channels: int, levels: tuple[int, ...]) -> None:
        super().__init__()
        self.narrow = nn.Linear(channels, len(levels))
        self.widen = nn.Linear(len(levels), channels)
        self.register_buffer("levels", torch.tensor(levels))

    @exercise
    def forward(self, v: Tensor) -> Quantised:
        """Quantise `v` (..., C): its vectors (..., C), its codes' indices (...), and a loss of zero."""
        codes = fsq(self.narrow(v), self.levels)  # (..., d)
        return Quantised(self.widen(codes), codes_to_indices(codes, self.levels), v.new_zeros(()))
