"""The tracking task: PD control, the simulator, the observation, the reward and the episodes' rules."""

from course_systems.pfm_hr.env.control import pd_targets
from course_systems.pfm_hr.env.environment import TrackingEnvironment
from course_systems.pfm_hr.env.observation import OBSERVATION_SIZE, observe
from course_systems.pfm_hr.env.reward import has_failed, tracking_reward
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.env.step import Step

__all__ = [
    "OBSERVATION_SIZE",
    "Simulator",
    "Step",
    "TrackingEnvironment",
    "has_failed",
    "observe",
    "pd_targets",
    "tracking_reward",
]
