"""Turning a score into a change of reward: calibrate it on the reference, then tax the worst steps."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.humanoid.reference import Reference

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


def reference_joints(reference: Reference) -> Tensor:
    """The joint angles (F, 29) of every frame."""
    return torch.from_numpy(reference.states.joints).float()


class CalibratedModulator:
    """PFM-HR's reward, for any scorer. Each step is ranked among the steps of the clip that it tracks."""

    def __init__(self, scorer: Scorer, reference: Reference, ramp: Ramp) -> None:
        self.scorer, self.ramp = scorer, ramp
        self.clip_of = torch.from_numpy(reference.clip_of)
        joints = reference_joints(reference)
        self.calibrations = [scorer(joints[own], joints[own + 1]).sort().values for own in reference.starts]

    def __call__(self, rewards: Tensor, before: Tensor, after: Tensor, frames: Tensor) -> Tensor:
        clips, result = self.clip_of[frames], torch.empty_like(rewards)
        for clip in clips.unique():
            own = clips == clip
            steps = rewards[own], before[own], after[own]
            result[own] = modulated_reward(*steps, self.scorer, self.calibrations[clip], self.ramp).to(
                rewards
            )
        return result
