"""How well an autoencoder rebuilds a dance, and what its first stage carries."""

import torch
from torch import Tensor

from course_lib.motion.skeleton import centred
from course_lib.training.loop import device_of
from course_systems.reactdance.autoencoder.model import MotionAutoencoder, reconstruct
from course_systems.reactdance.metrics.physics import fast_part, jerk


@torch.no_grad()
def reconstruction_error(
    model: MotionAutoencoder, followers: list[Tensor], stages_on: Tensor | None = None
) -> dict[str, float]:
    """Mean joint error in mm over followers (frames, 22, 3): "centred" on the pelvis, and in the "world"."""
    real = [follower.to(device_of(model)) for follower in followers]
    error = torch.cat([reconstruct(model, take[None], stages_on)[0][0] - take for take in real])  # (N, 22, 3)
    return _in_millimetres(error)


def mean_pose_error(train: list[Tensor], followers: list[Tensor]) -> dict[str, float]:
    """The baseline for `reconstruction_error`: every frame of `followers` is the mean pose of `train`."""
    return _in_millimetres(torch.cat(train).mean(0) - torch.cat(followers))


def _in_millimetres(error: Tensor) -> dict[str, float]:
    """The mean length of `error` (N, 22, 3), with and without the pelvis's share."""
    return {
        "centred": 1000 * float(centred(error).norm(dim=-1).mean()),
        "world": 1000 * float(error.norm(dim=-1).mean()),
    }


@torch.no_grad()
def fast_motion_kept(model: MotionAutoencoder, followers: list[Tensor]) -> float:
    """The size of the fast motion that stage 1 alone rebuilds, over the size of the followers' own."""
    first = torch.eye(model.sizes.stages, device=device_of(model))[0]
    coarse = [reconstruct(model, take[None].to(first.device), first)[0][0].cpu() for take in followers]
    kept, real = (torch.cat([fast_part(take) for take in takes]).norm() for takes in (coarse, followers))
    return float(kept / real)


@torch.no_grad()
def jerk_kept(model: MotionAutoencoder, followers: list[Tensor]) -> float:
    """The mean jerk of the rebuilt followers (frames, 22, 3), over that of the real ones."""
    rebuilt = [reconstruct(model, take[None].to(device_of(model)))[0][0] for take in followers]
    made = torch.cat([jerk(take) for take in rebuilt]).mean()
    real = torch.cat([jerk(take) for take in followers]).mean()
    return float(made) / float(real)
