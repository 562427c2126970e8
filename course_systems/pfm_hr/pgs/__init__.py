"""The Pose Geometry Score, and what chapter 11 sets beside it."""

from course_systems.pfm_hr.baselines.gaussian import GaussianDenoiser
from course_systems.pfm_hr.data.jitter import jittered
from course_systems.pfm_hr.pgs.by_hand import full_jacobian, prior_tangent
from course_systems.pfm_hr.pgs.score import (
    SCORE_TIME,
    control_poses,
    jacobian_times,
    pose_geometry_score,
    score_motion,
    score_steps,
    step_direction,
)

__all__ = [
    "GaussianDenoiser",
    "SCORE_TIME",
    "control_poses",
    "full_jacobian",
    "jacobian_times",
    "jittered",
    "pose_geometry_score",
    "prior_tangent",
    "score_motion",
    "score_steps",
    "step_direction",
]
