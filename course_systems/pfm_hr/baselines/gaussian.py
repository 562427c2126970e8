"""The ideal denoiser for Gaussian data: a baseline for the prior, and a case with known answers."""

import torch
from torch import Tensor

from course_lib.exercise import exercise


@exercise
def gaussian_gain(variance: Tensor, t: float | Tensor) -> Tensor:
    """The ideal denoiser's slope at time `t`, along a direction in which Gaussian data has this `variance`."""
    return t * variance / (t**2 * variance + (1 - t) ** 2)


class GaussianDenoiser:
    """F(z, t) for the Gaussian that has the mean and the covariance of `points` (N, D)."""

    def __init__(self, points: Tensor) -> None:
        self.mean = points.mean(dim=0)
        self.variances, self.axes = torch.linalg.eigh(points.T.cov())  # the axes are columns

    def __call__(self, z: Tensor, t: Tensor) -> Tensor:
        along_axes = (z - t * self.mean) @ self.axes
        return self.mean + (gaussian_gain(self.variances, t) * along_axes) @ self.axes.T
