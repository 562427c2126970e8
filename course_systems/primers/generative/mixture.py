"""The toy data: a mixture of Gaussians, for which every formula has a closed form.

Axes: N points, D coordinates, K components.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Mixture(NamedTuple):
    """Round Gaussian blobs of one size."""

    means: Tensor  # (K, D)
    weights: Tensor  # (K,), which add up to 1
    spread: float  # each blob's standard deviation

    def draw(self, count: int) -> Tensor:
        blobs = torch.multinomial(self.weights, count, replacement=True)
        return self.means[blobs] + self.spread * torch.randn(count, self.means.shape[1])


def footprints() -> Mixture:
    """Where a dancer's next step may land: forwards or backwards, or to either side."""
    means = torch.tensor([[0.0, 1.5], [1.4, 0.3], [0.8, -1.2], [-0.8, -1.2], [-1.4, 0.3]])
    return Mixture(means, torch.tensor([0.3, 0.2, 0.15, 0.15, 0.2]), 0.15)
