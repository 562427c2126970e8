"""A frame of reference that travels and turns with the leader.

Seen from it, a figure is the same numbers wherever on the floor it is danced, and whichever way the
couple faces. Its origin is on the floor under the leader's pelvis, and +X is the way the leader faces.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_lib.motion.couples import Couple
from course_lib.motion.rotations import turn_about_z
from course_lib.motion.skeleton import HIPS, PELVIS, SHOULDERS
from course_lib.motion.timing import smoothed


class Frame(NamedTuple):
    origin: Tensor  # (..., T, 3)
    heading: Tensor  # (..., T), radians anticlockwise from the world's +X


def leader_frame(leader: Tensor) -> Frame:
    """The frame of a leader (T, 22, 3). It is smoothed, or each swing of the hips would shake the follower."""
    left = (leader[:, [HIPS[0], SHOULDERS[0]]] - leader[:, [HIPS[1], SHOULDERS[1]]]).sum(1)  # (T, 3)
    heading = torch.from_numpy(np.unwrap(torch.atan2(-left[:, 0], left[:, 1]).double().numpy()))
    origin = leader[:, PELVIS] * leader.new_tensor([1, 1, 0])
    return Frame(smoothed(origin, sigma=5), smoothed(heading, sigma=8).to(leader))


def to_frame(joints: Tensor, frame: Frame) -> Tensor:
    """Points (..., T, J, 3) of the world, as seen from the frame."""
    return turn_about_z(joints - frame.origin[..., None, :], -frame.heading[..., None])


def to_world(joints: Tensor, frame: Frame) -> Tensor:
    """The inverse of `to_frame`."""
    return turn_about_z(joints, frame.heading[..., None]) + frame.origin[..., None, :]


def follower_in_frame(couple: Couple) -> Tensor:
    """The follower (frames, 22, 3) as seen from the leader's frame."""
    return to_frame(couple.follower, leader_frame(couple.leader))
