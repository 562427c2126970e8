"""A small pose prior, and the reward shaping that its PGS gives."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_lib.progress import progress_bar
from course_systems.pfm_hr.pgs.score import pose_geometry_score
from course_systems.pfm_hr.prior.flow import flow_matching_loss
from course_systems.pfm_hr.rewards.modulation import Ramp, percentile, reward_factor

# From joint angles before and after B steps, (B, 29) each, to factors (B,).
Guide = Callable[[Tensor, Tensor], Tensor]


@exercise
def small_prior() -> nn.Module:
    """A new denoiser, whose `forward(z, t)` maps noisy standardised poses (B, 29) to guesses at the clean ones.

    `t` is (B, 1), or (1, 1) for the whole batch. It treats each pose apart from the others.
    """

    class SmallPrior(nn.Module):
        def __init__(self, width: int = 64) -> None:
            super().__init__()
            self.pose, self.time = nn.Linear(29, width), nn.Linear(3, width)
            self.layers = nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 29))

        def forward(self, z: Tensor, t: Tensor) -> Tensor:
            time = self.time(torch.cat([t, (3 * t).sin(), (3 * t).cos()], dim=1))
            return t * z + (1 - t) * self.layers(self.pose(z) + time)

    return SmallPrior()


@exercise
def train_small_prior(prior: nn.Module, poses: Tensor, steps: int) -> list[float]:
    """Train `prior` by flow matching on standardised `poses` (M, 29), and then freeze it. Returns each step's loss."""
    optimiser = torch.optim.Adam(prior.parameters(), 5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    losses = []
    for _ in progress_bar(range(steps)):
        x = poses[torch.randint(len(poses), (256,))]
        loss = flow_matching_loss(prior, x, torch.randn_like(x), torch.rand(len(x), 1))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    prior.requires_grad_(False).eval()
    return losses


@exercise
def pgs_guide(prior: nn.Module, motions: list[Tensor], mean: Tensor, spread: Tensor, ramp: Ramp) -> Guide:
    """PFM-HR's factor on the reward, as a function of the joint angles (B, 29) before and after each step.

    It ranks a step's PGS, at t = 0.75, among those of the steps of `motions`, each (frames, 29), in which anything
    moves. All angles are in radians, and the prior takes them less `mean` (29,), over `spread` (29,).
    """

    def scores(before: Tensor, after: Tensor) -> Tensor:
        return pose_geometry_score(prior, (before - mean) / spread, (after - mean) / spread, 0.75).detach()

    starts = torch.cat([motion[:-1] for motion in motions])
    ends = torch.cat([motion[1:] for motion in motions])
    moving = (starts != ends).any(dim=1)
    calibration = scores(starts[moving], ends[moving]).sort().values

    def guide(before: Tensor, after: Tensor) -> Tensor:
        return reward_factor(percentile(scores(before, after), calibration), ramp)

    return guide
