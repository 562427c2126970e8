"""FM-Recon, a baseline: the same prior, scoring a single pose by how well it can be denoised."""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.pfm_hr.prior.flow import Denoiser, linear_path
from course_systems.pfm_hr.prior.network import PosePrior

TIMES = (0.25, 0.5, 0.75)


@exercise
def denoising_error(denoiser: Denoiser, x: Tensor, noise: Tensor) -> Tensor:
    """‖F(z, t) − x‖² (B,) for standardised poses `x` (B, D), averaged over the three TIMES.

    `noise` (3, B, D) has a draw for each time, in order. The denoiser takes t as a tensor (1, 1).
    """
    errors = []
    for time, draw in zip(TIMES, noise, strict=True):
        t = x.new_full((1, 1), time)
        errors.append((denoiser(linear_path(x, draw, t), t) - x).square().sum(dim=-1))
    return torch.stack(errors).mean(dim=0)


@torch.no_grad()
def score_poses(prior: PosePrior, before: Tensor, after: Tensor) -> Tensor:
    """Minus the denoising error (B,) of the joint angles `after` (B, 29). Where they came from is ignored."""
    noise = torch.randn(len(TIMES), *after.shape, device=after.device)
    return -denoising_error(prior, prior.standardise(after), noise)
