"""Post-processing a dance by gradient descent on its joints."""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import PARENTS


@exercise
def polish_follower(follower: Tensor, lengths: Tensor, steps: int) -> Tensor:
    """`follower` (T, 22, 3), moved a little by `steps` steps of gradient descent, to be smoother and keep her bones.

    The bone from joint j to PARENTS[j] should be `lengths[j - 1]` long, for j from 1 to 21. T is at least 4.
    """
    moved = follower.clone().requires_grad_()
    optimiser = torch.optim.Adam([moved], 3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        bones = (moved[:, 1:] - moved[:, list(PARENTS[1:])]).norm(dim=2)
        strayed = (moved - follower).square().mean()
        stretched = (bones - lengths).square().mean()
        jerky = moved.diff(n=3, dim=0).square().mean()
        optimiser.zero_grad()
        (strayed + 10 * stretched + 3 * jerky).backward()
        optimiser.step()
        schedule.step()
    return moved.detach()
