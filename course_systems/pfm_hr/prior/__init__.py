"""The pose prior: flow matching, and the network that learns it."""

from course_systems.pfm_hr.prior.flow import (
    Denoiser,
    draw_times,
    flow_matching_loss,
    flow_paths,
    follow_flow,
    linear_path,
    velocity_towards,
)
from course_systems.pfm_hr.prior.network import TIME_WIDTH, PosePrior, PriorBlock, PriorSizes, load_prior

__all__ = [
    "Denoiser",
    "PosePrior",
    "PriorBlock",
    "PriorSizes",
    "TIME_WIDTH",
    "draw_times",
    "flow_matching_loss",
    "flow_paths",
    "follow_flow",
    "linear_path",
    "load_prior",
    "velocity_towards",
]
