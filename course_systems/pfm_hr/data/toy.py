"""A stand-in for poses that can be drawn on paper: points in two dimensions."""

import torch
from torch import Tensor


def toy_cloud(count: int) -> Tensor:
    """Standardised points (count, 2): three quarters on a thin arch, and the rest in a round blob below it."""
    angle = torch.pi * (1.3 * torch.rand(count, 1) - 0.15)
    arch = 1.6 * torch.cat([angle.cos(), angle.sin()], dim=1) + 0.04 * torch.randn(count, 2)
    blob = torch.tensor([0.0, -0.9]) + 0.27 * torch.randn(count, 2)
    points = torch.where(torch.arange(count)[:, None] % 4 == 0, blob, arch)
    return (points - points.mean(dim=0)) / points.std(dim=0)
