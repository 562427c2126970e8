"""How a pose prior changes the tracking reward, and the two forms that a reward of your own can take.

A `Reward` replaces the tracking reward, which is `env.tracking_reward` or ADD's. A `Scorer` replaces PGS, and is
calibrated as PGS is. Hand either to `train_tracker.train` or to `ablation.run_study`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_systems.pfm_hr import pgs
from course_systems.pfm_hr.baselines import DistanceBonus, load_distance_field, score_poses
from course_systems.pfm_hr.clips import Reference, reference_joints
from course_systems.pfm_hr.prior import load_prior
from course_systems.pfm_hr.robot import State

# ------------------------------------------------------------------------------------------------------------
# Turning a score into a change of reward: calibrate it on the reference, then penalise the worst steps.
# ------------------------------------------------------------------------------------------------------------

# Where N robots are and where they should be, to their rewards (N,).
Reward = Callable[[State, State], np.ndarray]
# Tracking rewards (B,), joints before and after each step (B, 29), and reference frames (B,), to new rewards.
Modulator = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
# Joint angles before and after each step, (B, 29) each, to scores (B,). Higher is more natural.
Scorer = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Ramp:
    good: float = 0.05  # steps at or above this percentile of the reference lose nothing
    bad: float = 0.01  # steps at or below this one lose the most
    alpha: float = 0.5  # that most is a factor of exp(−alpha)


@exercise
def percentile(scores: Tensor, calibration: Tensor) -> Tensor:
    """The empirical CDF: for each of `scores` (B,), the share of the sorted `calibration` (M,) not above it."""
    return torch.searchsorted(calibration, scores, right=True) / len(calibration)


@exercise
def reward_factor(percentiles: Tensor, ramp: Ramp) -> Tensor:
    """What to multiply the tracking reward by (B,), for steps at these `percentiles` (B,) of the reference."""
    badness = ((ramp.good - percentiles) / (ramp.good - ramp.bad)).clamp(0, 1)
    return torch.exp(-ramp.alpha * badness)


@exercise
def modulated_reward(
    rewards: Tensor, before: Tensor, after: Tensor, scorer: Scorer, calibration: Tensor, ramp: Ramp
) -> Tensor:
    """PFM-HR's reward (B,), from the tracking `rewards` (B,) of steps from `before` to `after` (B, 29).

    `calibration` (M,) holds the sorted scores of the reference clip's own steps.
    """
    return rewards * reward_factor(percentile(scorer(before, after), calibration), ramp)


STILL = 1e-5  # radians, over all the joints, in one step


class CalibratedModulator:
    """PFM-HR's reward, for any scorer. Each step is ranked among the steps of the clip that it tracks.

    Steps in which the clip stands still are left out. They have no direction, so PGS gives them 0; and if the
    lowest 5% of the calibration were 0, no robot's step could rank below them.
    """

    def __init__(self, scorer: Scorer, reference: Reference, ramp: Ramp) -> None:
        self.scorer, self.ramp = scorer, ramp
        self.clip_of = torch.from_numpy(reference.clip_of)
        joints = reference_joints(reference)
        moves = (joints.diff(dim=0).norm(dim=1) > STILL).numpy()
        steps = [own[moves[own]] for own in reference.starts]
        self.calibrations = [
            scorer(joints[own], joints[own + 1]).sort().values if len(own) else torch.tensor([-torch.inf])
            for own in steps
        ]

    def __call__(self, rewards: Tensor, before: Tensor, after: Tensor, frames: Tensor) -> Tensor:
        clips, result = self.clip_of[frames], torch.empty_like(rewards)
        for clip in clips.unique():
            own = clips == clip
            steps = rewards[own], before[own], after[own]
            result[own] = modulated_reward(*steps, self.scorer, self.calibrations[clip], self.ramp).to(
                rewards
            )
        return result


# ------------------------------------------------------------------------------------------------------------
# The three ways in which a pose prior can change the tracking reward, behind one interface.
# ------------------------------------------------------------------------------------------------------------

GUIDES = ("none", "pdf_hr", "fm_recon", "pgs", "constant")


@dataclass(frozen=True)
class Guide:
    kind: str = "none"
    model: str = ""  # a checkpoint of the prior or the distance field, in place of the shipped one
    t: float = pgs.SCORE_TIME
    noisy: bool = False  # add the path's noise to the point at which PGS is taken
    ramp: Ramp = Ramp()

    def __post_init__(self) -> None:
        if self.kind not in GUIDES:
            raise CourseError(f"There is no guide called {self.kind!r}. Choose from: {', '.join(GUIDES)}.")
        if not (0 < self.t < 1 and 0 <= self.ramp.bad < self.ramp.good <= 1 and self.ramp.alpha >= 0):
            raise CourseError(
                "A guide needs t between 0 and 1, ramp.bad below ramp.good and both from 0 to 1, and a ramp.alpha "
                "of 0 or more. Change those settings."
            )


def make_modulator(guide: Guide, reference: Reference, scorer: Scorer | None = None) -> Modulator | None:
    """The guide's change to the reward. Your own `scorer` takes the place of the guide's kind and model."""
    if scorer:
        return CalibratedModulator(scorer, reference, guide.ramp)
    path = Path(guide.model) if guide.model else None
    if guide.kind == "none":
        return None
    if guide.kind == "pdf_hr":
        return DistanceBonus(load_distance_field(path), reference)
    if guide.kind == "constant":  # a control for PDF-HR: its whole bonus, whatever the pose
        return lambda rewards, before, after, frames: rewards + 0.2
    prior = load_prior(path)
    scorer = (
        partial(pgs.score_steps, prior, t=guide.t, noisy=guide.noisy)
        if guide.kind == "pgs"
        else partial(score_poses, prior)
    )
    return CalibratedModulator(scorer, reference, guide.ramp)
