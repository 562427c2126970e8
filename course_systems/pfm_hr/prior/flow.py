"""Flow matching along straight paths, from noise at t = 0 to data at t = 1.

A denoiser F(z, t) takes noisy points (B, D) and times (B, 1), and estimates the clean points (B, D).
"""

from collections.abc import Callable

import torch
from torch import Tensor

from course_lib.exercise import exercise

Denoiser = Callable[[Tensor, Tensor], Tensor]


@exercise
def linear_path(x: Tensor, noise: Tensor, t: Tensor) -> Tensor:
    """The points (B, D) a fraction `t` (B, 1) of the way from `noise` (B, D) to the data `x` (B, D)."""
    return t * x + (1 - t) * noise


@exercise
def velocity_towards(clean: Tensor, z: Tensor, t: Tensor) -> Tensor:
    """The steady velocity (B, D) that takes `z` (B, D), at time `t` (B, 1), to `clean` (B, D) at time 1."""
    return (clean - z) / (1 - t)


@exercise
def flow_matching_loss(denoiser: Denoiser, x: Tensor, noise: Tensor, t: Tensor) -> Tensor:
    """The mean squared error in velocity, over all B × D numbers, with 1 − t floored at 0.05.

    `x` and `noise` are (B, D) and `t` is (B, 1). `denoiser(z, t)` estimates `x`.
    """
    clean = denoiser(linear_path(x, noise, t), t)
    return ((clean - x) / (1 - t).clamp(min=0.05)).square().mean()


@exercise
def follow_flow(denoiser: Denoiser, noise: Tensor, steps: int) -> Tensor:
    """Carry `noise` (B, D) from t = 0 to t = 1 in equal Euler steps, and return the samples (B, D)."""
    z = noise
    for step in range(steps):
        t = torch.full_like(z[:, :1], step / steps)
        z = z + velocity_towards(denoiser(z, t), z, t) / steps
    return z


@torch.no_grad()
def flow_paths(denoiser: Denoiser, noise: Tensor, steps: int) -> Tensor:
    """Every point that `follow_flow` visits: (steps + 1, B, D)."""
    visited = []

    def watched(z: Tensor, t: Tensor) -> Tensor:
        visited.append(z.clone())
        return denoiser(z, t)

    end = follow_flow(watched, noise, steps)
    return torch.stack([*visited, end])


def draw_times(count: int, mean: float) -> Tensor:
    """Training times (count, 1): the sigmoid of a normal variable, so that few fall at either end."""
    return torch.sigmoid(mean + 0.8 * torch.randn(count, 1))
