"""The G1's joint angles that put its markers on a dancer's targets.

It is inverse kinematics by damped least squares, on every frame at once.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.kinematics import forward_kinematics
from course_lib.motion.rotations import axis_rotation, euler_to_matrix, rotate
from course_lib.motion.skeleton import (
    FPS,
)
from course_lib.motion.timing import smoothed
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import Clip
from course_systems.pfm_hr.retarget.markers import MARKERS, Goal, goal_for

# A shoulder can reach most places in two ways, and an elbow bends both ways. These ranges leave one way.
_NARROWER = {
    "shoulder_pitch": (-2.9, 1.2),
    "left_shoulder_roll": (-0.4, 1.5),
    "right_shoulder_roll": (-1.5, 0.4),
    "shoulder_yaw": (-1.6, 1.6),
    "elbow": (-1.05, 1.45),
}
LOWER, UPPER = torch.tensor(
    [next((r for end, r in _NARROWER.items() if link.name.endswith(end)), link.limits) for link in g1.LINKS]
).T
WEIGHTS = torch.tensor([marker.weight for marker in MARKERS])
DAMPINGS = tuple(np.geomspace(0.1, 0.004, 16).tolist())  # one for each round: cautious first, then exact
_BENDS = {"hip_pitch": -0.25, "knee": 0.5, "ankle_pitch": -0.25, "elbow": 0.5}
REST = torch.tensor([_BENDS.get(name.split("_", 1)[1], 0.0) for name in g1.JOINTS])  # knees and elbows bent


class Posed(NamedTuple):
    """The robot in T poses, seen from its pelvis."""

    markers: Tensor  # (T, K, 3)
    pivots: Tensor  # (T, 29, 3): a point on each hinge
    axes: Tensor  # (T, 29, 3): the unit vector about which it turns
    moves: Tensor  # (K, 29): True where the hinge lies between the pelvis and the marker


@functools.cache
def _tree() -> tuple[list[int], list[int], Tensor]:
    """Each of g1.BODIES' parent, the body that carries each marker, and `Posed.moves`."""
    parents = (robot.model().body_parentid[1:] - 1).tolist()
    above = torch.eye(len(parents), dtype=torch.bool)
    for body, parent in enumerate(parents[1:], start=1):
        above[body] |= above[parent]
    carriers = [g1.BODIES.index(marker.link) for marker in MARKERS]
    return parents, carriers, above[carriers, 1:]


def pose_robot(angles: Tensor) -> Posed:
    """Forward kinematics for joint `angles` (T, 29), with the pelvis at the origin."""
    parents, carriers, moves = _tree()
    turns = [axis_rotation(angle, link.axis.upper()) for angle, link in zip(angles.T, g1.LINKS, strict=True)]
    tilts = euler_to_matrix(angles.new_tensor([(0, 0, 0), *(link.tilt for link in g1.LINKS)]), "XYZ")
    offsets = angles.new_tensor([(0, 0, 0), *(link.offset for link in g1.LINKS)]).expand(len(angles), -1, -1)
    local = tilts @ torch.stack([torch.eye(3).expand_as(turns[0]), *turns], dim=1)
    places, facing = forward_kinematics(local, offsets, parents)  # (T, 30, 3) and (T, 30, 3, 3)
    markers = places[:, carriers] + rotate(
        facing[:, carriers], angles.new_tensor([m.offset for m in MARKERS])
    )
    own_axes = torch.eye(3)[["xyz".index(link.axis) for link in g1.LINKS]]
    return Posed(markers, places[:, 1:], rotate(facing[:, 1:], own_axes), moves)


@exercise
def hinge_jacobian(markers: Tensor, pivots: Tensor, axes: Tensor, moves: Tensor) -> Tensor:
    """The Jacobian (T, K, 3, N): how far each of K markers goes, along x, y and z, per radian of each of N hinges.

    `markers` is (T, K, 3). Each hinge passes through its row of `pivots` (T, N, 3), along the unit vector
    in `axes` (T, N, 3). `moves` (K, N) is True where turning the hinge carries the marker with it.
    """
    arms = markers[:, :, None] - pivots[:, None]  # (T, K, N, 3)
    return (torch.linalg.cross(axes[:, None], arms) * moves[..., None]).mT


@exercise
def damped_step(jacobian: Tensor, miss: Tensor, pull: Tensor, damping: float) -> Tensor:
    """The change δ (T, N) that minimises ‖jacobian·δ − miss‖² + damping·‖δ − pull‖² in each frame.

    `jacobian` is (T, M, N), `miss` is (T, M) and `pull` is (T, N).
    """
    left = jacobian.mT @ jacobian + damping * torch.eye(jacobian.shape[-1])
    right = (jacobian.mT @ miss[..., None])[..., 0] + damping * pull
    return torch.linalg.solve(left, right[..., None])[..., 0]


def preferred(angles: Tensor) -> Tensor:
    """Where `angles` (T, 29) go if the markers do not mind: near the frames around, and a little nearer REST."""
    return torch.lerp(smoothed(angles, sigma=2), REST, 0.1)


@exercise
def solve_angles(targets: Tensor, dampings: tuple[float, ...]) -> Tensor:
    """Joint angles (T, 29) that bring the markers near `targets` (T, K, 3).

    Start every frame at REST. For each of `dampings`, take one `damped_step` that is pulled towards
    `preferred(angles)`, and then hold the angles between LOWER and UPPER. Each marker's miss, and its
    rows of the Jacobian, are multiplied by its entry in WEIGHTS (K,).
    """
    angles = REST.repeat(len(targets), 1)
    for damping in dampings:
        posed = pose_robot(angles)
        jacobian = (hinge_jacobian(*posed) * WEIGHTS[:, None, None]).flatten(1, 2)  # (T, 3K, 29)
        miss = ((targets - posed.markers) * WEIGHTS[:, None]).flatten(1)
        step = damped_step(jacobian, miss, preferred(angles) - angles, damping)
        angles = (angles + step).clamp(LOWER, UPPER)
    return angles


def as_clip(name: str, goal: Goal, angles: Tensor) -> Clip:
    """A clip with the goal's pelvis and these `angles` (T, 29). It starts over the origin."""
    position = goal.position - goal.position[0] * torch.tensor([1, 1, 0])
    turns = Rotation.from_matrix(goal.rotation.numpy()).as_quat(scalar_first=True)
    return Clip(name, np.concatenate([position.numpy(), turns, angles.numpy()], axis=1), FPS)


def retarget_dancer(dancer: Tensor, name: str = "dancer") -> Clip:
    """The G1's version of a `dancer` (T, 22, 3)."""
    goal = goal_for(dancer)
    return as_clip(name, goal, solve_angles(goal.targets, DAMPINGS))
