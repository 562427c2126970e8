"""Retargeting: from a human dancer, or a humanoid's flip, to the G1's joint angles. Taught in chapter 20."""

from course_systems.pfm_hr.baselines.copied_angles import copied_angles
from course_systems.pfm_hr.retarget.markers import ARM_LENGTHS, MARKERS, goal_for, turning_speed
from course_systems.pfm_hr.retarget.solver import (
    DAMPINGS,
    LOWER,
    REST,
    UPPER,
    WEIGHTS,
    as_clip,
    hinge_jacobian,
    pose_robot,
    preferred,
    retarget_dancer,
    solve_angles,
)

__all__ = [
    "ARM_LENGTHS",
    "DAMPINGS",
    "LOWER",
    "MARKERS",
    "REST",
    "UPPER",
    "WEIGHTS",
    "as_clip",
    "copied_angles",
    "goal_for",
    "hinge_jacobian",
    "pose_robot",
    "preferred",
    "retarget_dancer",
    "solve_angles",
    "turning_speed",
]
