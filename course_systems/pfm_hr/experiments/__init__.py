"""The measurements behind `course eval humanoid`."""

from course_systems.pfm_hr.experiments.poses import prior_scores
from course_systems.pfm_hr.experiments.report import evaluate
from course_systems.pfm_hr.experiments.tracking import horizon_scores, skill_scores

__all__ = ["evaluate", "horizon_scores", "prior_scores", "skill_scores"]
