"""PFM-HR's reward shaping: calibrate a score on the reference, then penalise the steps that rank lowest."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.pfm_hr.clips import Reference, reference_joints
from course_systems.pfm_hr.devices.arrays import Array, beside, candidates, to_device
from course_systems.pfm_hr.devices.host import Movable, moved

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


class CalibratedModulator(Movable):
    """PFM-HR's reward, for any scorer. Each step is ranked among the steps of the clip that it tracks."""

    def __init__(self, scorer: Scorer, reference: Reference, ramp: Ramp) -> None:
        self.scorer, self.ramp = scorer, ramp
        self.clip_of: Array = reference.clip_of
        joints = reference_joints(reference)
        self.calibrations = [calibrate(scorer, joints[own], joints[own + 1]) for own in reference.starts]

    def __call__(self, rewards: Tensor, before: Tensor, after: Tensor, frames: Tensor) -> Tensor:
        scores = self.scorer(before, after)  # one large batch costs less than one for each clip
        clips, shaped = self.clip_of[beside(frames, self.clip_of)], rewards.clone()
        for clip, calibration in enumerate(self.calibrations):
            if len(rows := torch.as_tensor(candidates(clips == clip))):
                scorer = _already_scored(scores[rows])
                new = modulated_reward(
                    rewards[rows], before[rows], after[rows], scorer, calibration, self.ramp
                )
                shaped[rows] = new.to(rewards).where(torch.as_tensor(clips)[rows] == clip, shaped[rows])
        return shaped

    def to(self, device: torch.device) -> "CalibratedModulator":
        other = copy.copy(self)
        other.scorer, other.clip_of = moved(self.scorer, device), to_device(self.clip_of, device)
        other.calibrations = [calibration.to(device) for calibration in self.calibrations]
        return other


def _already_scored(scores: Tensor) -> Scorer:
    return lambda before, after: scores


def calibrate(scorer: Scorer, before: Tensor, after: Tensor) -> Tensor:
    """The sorted scores (M,) of a clip's own steps, from `before` to `after` (T, 29).

    Steps in which the clip stands still are left out. They have no direction, so PGS gives them 0; and if the
    lowest 5% of the calibration were 0, no robot's step could rank below them.
    """
    moving = (after - before).norm(dim=1) > STILL
    if not moving.any():
        return torch.tensor([-torch.inf])  # every step ranks above this
    return scorer(before[moving], after[moving]).sort().values
