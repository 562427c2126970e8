"""A tracking policy: its network, whole episodes played with it, and its export to ONNX."""

from course_systems.pfm_hr.policy.loading import load_policy, shipped_policies
from course_systems.pfm_hr.policy.metrics import measure
from course_systems.pfm_hr.policy.network import Policy
from course_systems.pfm_hr.policy.onnx import export_policy
from course_systems.pfm_hr.policy.rollout import VALIDATION_SEED, Controller, Episode, dance_through, play

__all__ = [
    "Controller",
    "Episode",
    "Policy",
    "VALIDATION_SEED",
    "dance_through",
    "export_policy",
    "load_policy",
    "measure",
    "play",
    "shipped_policies",
]
