"""A linear filter beside each of the autoencoder's networks.

Telling slow motion from fast is linear filtering, which a deep network is slow to learn.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN


class LinearSkip(nn.Module):
    """The sum of a deep network and a linear filter of the same input."""

    def __init__(self, deep: nn.Module, linear: nn.Module) -> None:
        super().__init__()
        self.deep, self.linear = deep, linear

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) + 0.3 * self.deep(x)


class WithAcceleration(nn.Module):
    """(B, channels, frames) -> (B, 2 * channels, frames). Magnified, a tremor is as easy to learn as a pose."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, 10 * F.pad(x.diff(n=2), (1, 1))], dim=1)


def with_linear_skips(
    encode: nn.Module, decode: nn.Module, channels: int, latent: int
) -> tuple[LinearSkip, LinearSkip]:
    """An encoder and a decoder, each with a filter that spans five tokens."""
    span, padding = 5 * FRAMES_PER_TOKEN, 2 * FRAMES_PER_TOKEN
    down = nn.Conv1d(2 * channels, latent, span, FRAMES_PER_TOKEN, padding, padding_mode="replicate")
    up = nn.ConvTranspose1d(latent, channels, span, FRAMES_PER_TOKEN, padding)
    nn.init.zeros_(up.weight)
    return LinearSkip(encode, nn.Sequential(WithAcceleration(), down)), LinearSkip(decode, up)
