"""Probability paths, which lead from noise to data."""

import math
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class Level(NamedTuple):
    """A place on a path from noise to data: x = alpha * clean + sigma * noise. The rates are per unit of s."""

    alpha: float
    sigma: float
    alpha_rate: float = 0.0
    sigma_rate: float = 0.0


def diffusion_path(s: float) -> Level:
    """A quarter circle, from noise at s = 0 to data at s = 1."""
    angle = s * math.pi / 2
    return Level(
        math.sin(angle), math.cos(angle), math.pi / 2 * math.cos(angle), -math.pi / 2 * math.sin(angle)
    )


def straight_path(s: float) -> Level:
    """Flow matching's: a straight line between the same two ends."""
    return Level(s, 1 - s, 1.0, -1.0)


Denoise = Callable[[Tensor, Level], Tensor]  # noisy points (N, D) at a level, to guesses at the clean ones
