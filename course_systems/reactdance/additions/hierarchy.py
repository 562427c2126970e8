"""A loss that gives slow motion to HFSQ's first stage, and fast motion to the rest. Taught in chapter 5."""

import torch
from torch import Tensor

from course_lib.motion.timing import smoothed
from course_systems.reactdance.autoencoder.losses import stream_losses
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.quantisers.masking import mask_stages

SLOW = 4.5  # frames: the standard deviation of the blur that leaves what stage 1 should carry


def hierarchy_loss(model: MotionAutoencoder, follower: Tensor, smoothness: float = 1.0) -> Tensor:
    """Give each stage a job: the first carries the slow part of windows (B, frames, 22, 3), the rest the fast.

    Every window keeps its own first stage. Half lose the later stages, and must decode to their slow part.
    Half get those of the window before, and must decode to their own slow part plus that window's fast part.
    """
    codes = model.encode(follower).flatten(2, 3)  # (B, T, 3 * G, R, d)
    coarse, fine = codes[..., :1, :], codes[..., 1:, :]
    codes = torch.cat([coarse, fine.roll(1, dims=0)], dim=-2)
    borrows = torch.arange(len(codes), device=codes.device) % 2  # (B,)
    kept = torch.where(borrows == 1, model.sizes.stages, 1)[:, None].expand(-1, codes.shape[2])
    codes = mask_stages(codes, kept, torch.randn_like(codes[..., 0, :]))

    slow = smoothed(follower.transpose(0, 1), SLOW).transpose(0, 1)
    fast = follower - slow
    target = slow + borrows[:, None, None, None] * fast.roll(1, dims=0)
    rebuilt = model.decode(codes.unflatten(2, (3, -1)))[:, : follower.shape[1]]
    return torch.stack(list(stream_losses(rebuilt - target, smoothness).values())).sum()
