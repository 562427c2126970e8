"""From a denoiser to a flow, and two ways to follow it: Euler's method and DDIM.

Axes: N points, D coordinates, K components.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.primers.generative.mixture import Mixture
from course_systems.primers.generative.paths import Denoise, Level, diffusion_path
from course_systems.primers.generative.score import posterior_mean


@exercise
def velocity_from_examples(x: Tensor, examples: Tensor, level: Level) -> Tensor:
    """The marginal velocity (N, D) at `x` (N, D), from clean `examples` (M, D) and no formula for their density.

    It is the mean of the examples' conditional velocities, each weighted by how likely it is to have become x.
    """
    noises = (x[:, None] - level.alpha * examples) / level.sigma  # (N, M, D): what each example would need
    chances = (-noises.square().sum(dim=2) / 2).softmax(dim=1)
    conditional = level.alpha_rate * examples + level.sigma_rate * noises
    return (chances[..., None] * conditional).sum(dim=1)


@exercise
def trace_flow(
    denoise: Denoise, noise: Tensor, path: Callable[[float], Level], steps: int, ddim: bool
) -> Tensor:
    """Carry `noise` (N, D) from s = 0 to s = 1 in equal steps. Returns every position: (steps + 1, N, D).

    Each step calls `denoise(x, level)` once, at its start. It is DDIM's step if `ddim`, and otherwise Euler's.
    """
    positions = [noise]
    for step in range(steps):
        x, now, later = positions[-1], path(step / steps), path((step + 1) / steps)
        clean = denoise(x, now)
        implied_noise = (x - now.alpha * clean) / now.sigma
        if ddim:
            positions.append(later.alpha * clean + later.sigma * implied_noise)
        else:
            velocity = now.alpha_rate * clean + now.sigma_rate * implied_noise
            positions.append(x + velocity / steps)
    return torch.stack(positions)


def noise_to_data(mixture: Mixture, count: int = 500, steps: int = 30) -> Tensor:
    """The ideal denoiser's flow (steps + 1, count, D)."""
    noise = torch.randn(count, mixture.means.shape[1])
    return trace_flow(lambda x, level: posterior_mean(x, mixture, level), noise, diffusion_path, steps, True)
