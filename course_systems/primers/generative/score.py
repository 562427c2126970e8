"""The ideal denoiser, and the score.

Axes: N points, D coordinates, K components.
"""

import math

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.primers.generative.mixture import Mixture
from course_systems.primers.generative.paths import Level


@exercise
def noisy_log_density(x: Tensor, mixture: Mixture, level: Level) -> Tensor:
    """The log-density (N,) at `x` (N, D) of the mixture's points, once they have been noised to `level`."""
    variance = (level.alpha * mixture.spread) ** 2 + level.sigma**2
    squared = (x[:, None] - level.alpha * mixture.means).square().sum(dim=2)  # (N, K)
    each = -squared / (2 * variance) - x.shape[1] / 2 * math.log(2 * math.pi * variance)
    return torch.logsumexp(mixture.weights.log() + each, dim=1)


@exercise
def posterior_mean(x: Tensor, mixture: Mixture, level: Level) -> Tensor:
    """The mean (N, D) of the clean points that could have become `x` (N, D) at `level`."""
    variance = (level.alpha * mixture.spread) ** 2 + level.sigma**2
    offsets = x[:, None] - level.alpha * mixture.means  # (N, K, D)
    chances = (mixture.weights.log() - offsets.square().sum(dim=2) / (2 * variance)).softmax(dim=1)
    guesses = mixture.means + level.alpha * mixture.spread**2 / variance * offsets
    return (chances[..., None] * guesses).sum(dim=1)


@exercise
def two_scores(x: Tensor, mixture: Mixture, level: Level) -> tuple[Tensor, Tensor]:
    """The score (N, D) at `x` (N, D), twice: by autograd from the log-density, then by Tweedie's formula."""
    with torch.enable_grad():
        points = x.detach().requires_grad_()
        (by_autograd,) = torch.autograd.grad(noisy_log_density(points, mixture, level).sum(), points)
    by_tweedie = (level.alpha * posterior_mean(x, mixture, level) - x) / level.sigma**2
    return by_autograd, by_tweedie
