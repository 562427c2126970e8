"""Proximal policy optimisation. One update, top to bottom, is `Learner.update` in learner.py."""

from course_systems.pfm_hr.ppo.learner import InUnitsOf, Learner
from course_systems.pfm_hr.ppo.losses import Batch, clipped_surrogate, gae, log_prob, out_of_bounds, ppo_loss
from course_systems.pfm_hr.ppo.rollout import Rollout
from course_systems.pfm_hr.ppo.settings import LearnerSettings

__all__ = [
    "Batch",
    "InUnitsOf",
    "Learner",
    "LearnerSettings",
    "Rollout",
    "clipped_surrogate",
    "gae",
    "log_prob",
    "out_of_bounds",
    "ppo_loss",
]
