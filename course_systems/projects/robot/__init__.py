"""The second project: a small PFM-HR of one's own. Set in chapter 14c, which takes these names from here."""

from course_systems.pfm_hr.pgs.score import pose_geometry_score
from course_systems.pfm_hr.prior.flow import flow_matching_loss
from course_systems.pfm_hr.rewards.modulation import Ramp, percentile, reward_factor
from course_systems.projects.robot.agent import controller
from course_systems.projects.robot.data import dances
from course_systems.projects.robot.prior import Guide
from course_systems.projects.robot.shoves import ShovingEnvironment
from course_systems.projects.robot.task import PROJECT

__all__ = [
    "PROJECT",
    "Guide",
    "Ramp",
    "ShovingEnvironment",
    "controller",
    "dances",
    "flow_matching_loss",
    "percentile",
    "pose_geometry_score",
    "reward_factor",
]
