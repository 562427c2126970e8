"""Comparing two clouds of feature vectors: FID and diversity."""

import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.exercise import exercise

SMALLEST_SPREAD = 0.01  # or a feature that hardly varies among the real dances would decide everything


def matrix_sqrt(matrix: Tensor) -> Tensor:
    """The symmetric S with S @ S = `matrix`, which must be symmetric (d, d) with no negative eigenvalue."""
    values, vectors = torch.linalg.eigh(matrix)
    return vectors * values.clamp(min=0).sqrt() @ vectors.T  # rounding can leave a zero just below zero


@exercise
def frechet_distance(a: Tensor, b: Tensor) -> float:
    """The squared Fréchet distance between Gaussians fitted to the rows of `a` (N, d) and of `b` (M, d).

    Covariances divide by the number of rows less one, as `torch.cov` does. d is at least 2.
    """
    covariance_a, covariance_b = a.T.cov(), b.T.cov()  # (d, d)
    root = matrix_sqrt(covariance_a)
    shared = matrix_sqrt(root @ covariance_b @ root)
    centres = (a.mean(0) - b.mean(0)).square().sum()
    return (centres + (covariance_a + covariance_b - 2 * shared).trace()).item()


def standardised(features: Tensor, real: Tensor) -> Tensor:
    """Features (N, d) in double precision, counted in standard deviations of the real ones (M, d)."""
    return (features.double() - real.mean(0)) / real.std(0).clamp(min=SMALLEST_SPREAD)


def fid(features: Tensor, real: Tensor) -> float:
    """The Fréchet distance from features (N, d) to real ones (M, d), both standardised by the real ones."""
    windows, dimensions = min(len(features), len(real)), real.shape[1]
    if windows <= dimensions:
        raise CourseError(
            f"FID needs more windows than features, and has {windows} windows for {dimensions} features. "
            "Score more dances, or longer ones: 20 seconds is the least."
        )
    return max(0.0, frechet_distance(standardised(features, real), standardised(real, real)))


def diversity(features: Tensor, real: Tensor) -> float:
    """The mean distance between two rows of features (N, d), standardised by the real ones (M, d)."""
    return torch.pdist(standardised(features, real)).mean().item()
