"""The capsule G1: its MuJoCo model, its kinematics, and the state of a batch of them."""

from course_systems.pfm_hr.robot.description import (
    CONTROL_HZ,
    PHYSICS_HZ,
    Box,
    mjcf,
    model,
    motors,
    obstacles,
)
from course_systems.pfm_hr.robot.kinematics import body_positions, centre_of_mass, clearance, lift_out, stand
from course_systems.pfm_hr.robot.state import State, angle_between

__all__ = [
    "Box",
    "CONTROL_HZ",
    "PHYSICS_HZ",
    "State",
    "angle_between",
    "body_positions",
    "centre_of_mass",
    "clearance",
    "lift_out",
    "mjcf",
    "model",
    "motors",
    "obstacles",
    "stand",
]
