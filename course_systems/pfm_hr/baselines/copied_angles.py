"""A baseline for retargeting, which chapter 20 tries first: give each hinge the dancer's Euler angle."""

import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.motion.skeleton import (
    JOINT,
)
from course_systems.pfm_hr import g1

AXES = {"pitch": 0, "roll": 1, "yaw": 2}  # their places in the Euler order Y, X, Z


def copied_angles(rotations: Tensor) -> Tensor:
    """The G1's angles (T, 29) from a dancer's local `rotations` (T, 22, 3, 3), matched by name."""
    euler = Rotation.from_matrix(rotations.flatten(0, 1).numpy()).as_euler("YXZ").reshape(-1, 22, 3)
    columns = []
    for hinge in g1.JOINTS:
        joint, _, axis = hinge.rpartition("_") if hinge.endswith(tuple(AXES)) else (hinge, "", "pitch")
        columns.append(torch.from_numpy(euler[:, JOINT[joint.replace("waist", "spine1")], AXES[axis]]))
    return torch.stack(columns, dim=1).float()
