"""Motions of the G1, and the references that a policy tracks."""

from course_systems.pfm_hr.clips.clip import Clip, at_control_rate, poses_at
from course_systems.pfm_hr.clips.reference import Reference, reference_joints

__all__ = ["Clip", "Reference", "at_control_rate", "poses_at", "reference_joints"]
