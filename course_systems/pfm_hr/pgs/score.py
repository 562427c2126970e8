"""The Pose Geometry Score: does a step go in a direction in which real poses vary?

The Jacobian of an ideal denoiser is t / (1 − t)² times the covariance of the clean pose given the noisy
one. So it passes the directions in which nearby poses differ, and shrinks the others.
"""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.pfm_hr.clips import Clip, at_control_rate
from course_systems.pfm_hr.pgs.frozen import SkipZeroTangents
from course_systems.pfm_hr.prior.flow import Denoiser
from course_systems.pfm_hr.prior.network import PosePrior

SCORE_TIME = 0.75
CHUNK = 2048  # steps that are scored at once, which bounds the memory that a JVP takes
GPU_CHUNK = 32_768  # a GPU would spend its time waiting for chunks that small


@exercise
def step_direction(before: Tensor, after: Tensor) -> Tensor:
    """The unit vectors (B, D) from `before` to `after`, both (B, D). A step of no length gives zeros."""
    change = after - before
    return change / (change.norm(dim=-1, keepdim=True) + 1e-8)


@exercise
def jacobian_times(denoiser: Denoiser, z: Tensor, t: float, direction: Tensor) -> Tensor:
    """J·direction (B, D), with J taken at `z` (B, D), in one pass and without building J."""
    time = z.new_full((1, 1), t)
    return torch.func.jvp(lambda point: denoiser(point, time), (z,), (direction,))[1]


@exercise
def pose_geometry_score(denoiser: Denoiser, before: Tensor, after: Tensor, t: float) -> Tensor:
    """PGS (B,) for the steps from the standardised poses `before` (B, D) to `after` (B, D)."""
    return jacobian_times(denoiser, t * after, t, step_direction(before, after)).square().sum(dim=-1)


@torch.no_grad()
def score_steps(
    prior: PosePrior, before: Tensor, after: Tensor, t: float = SCORE_TIME, noisy: bool = False
) -> Tensor:
    """`pose_geometry_score` (B,) for the steps between joint angles `before` and `after` (B, 29), in radians.

    If `noisy`, J is taken at t·x + (1 − t)·ε, a random point of the pose's path, and not at their mean t·x.
    """
    before, after = prior.standardise(before), prior.standardise(after)
    if noisy:
        shift = (1 - t) / t * torch.randn_like(after)  # moving both ends leaves the step's direction alone
        before, after = before + shift, after + shift
    size = GPU_CHUNK if after.is_cuda else CHUNK
    chunks = zip(before.split(size), after.split(size), strict=True)
    with SkipZeroTangents():
        return torch.cat([pose_geometry_score(prior, start, end, t) for start, end in chunks])


def control_poses(clip: Clip) -> Tensor:
    """The clip's joint angles (T, 29) at 30 Hz, which is the rate at which steps are scored."""
    return torch.from_numpy(at_control_rate(clip).joints).float()


def score_motion(prior: PosePrior, poses: Tensor, t: float = SCORE_TIME) -> Tensor:
    """PGS (T − 1,) for each transition of `poses` (T, 29)."""
    return score_steps(prior, poses[:-1], poses[1:], t)
