"""How a pose prior changes the tracking reward, and the two forms that a reward of your own can take.

A `Reward` replaces the tracking reward, which is `env.tracking_reward` or ADD's. A `Scorer` replaces PGS, and is
calibrated as PGS is. Hand either to `train_tracker.train` or to `ablation.run_study`.
"""

from course_systems.pfm_hr.env.reward import Reward
from course_systems.pfm_hr.rewards.guides import Guide, make_modulator
from course_systems.pfm_hr.rewards.modulation import (
    CalibratedModulator,
    Ramp,
    Scorer,
    modulated_reward,
    percentile,
    reward_factor,
)

__all__ = [
    "CalibratedModulator",
    "Guide",
    "Ramp",
    "Reward",
    "Scorer",
    "make_modulator",
    "modulated_reward",
    "percentile",
    "reward_factor",
]
