"""Markers: points on the G1, and where they should be for it to look like a human dancer.

Legs and arms get different rules. A planted foot must stay planted, so the legs copy the dancer's
positions, shrunk. An arm is recognised by its shape, so the arms copy her directions.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.ik import part_orientations
from course_lib.motion.rotations import rotate
from course_lib.motion.skeleton import (
    ANKLES,
    ELBOWS,
    FPS,
    HIPS,
    KNEES,
    PELVIS,
    SHOULDERS,
    SPINE,
    TOES,
    WRISTS,
)
from course_lib.motion.timing import smoothed

SHRINK = 0.775  # the G1's leg over the course's dancer's, less 3% so that its knees do not lock
HIP_DROP = 0.103  # metres from the G1's pelvis down to its hips
SOLE, HUMAN_SOLE = 0.035, 0.04  # the height of the ankle over a flat foot
SWING_HEIGHT = 0.07  # of a foot that moves 1 m/s faster than the other
WIDEN = 0.035  # each leg is set this far out, because the G1's hips are wider than hers
LEVER = 0.15  # from the ankle to the two markers that aim a foot
WAIST = (0.0, 0.0, 0.044)  # in the pelvis's axes
SHOULDER = (0.0, 0.141, 0.245)  # the left one, from the waist, in the chest's axes
ARM_LENGTHS = (0.184, 0.138)


class Marker(NamedTuple):
    link: str
    offset: tuple[float, float, float] = (0, 0, 0)  # in the link's own axes
    weight: float = 1.0  # how much a miss counts


MARKERS = tuple(
    marker._replace(link=f"{side}_{marker.link}")
    for side in ("left", "right")
    for marker in (
        Marker("knee", weight=0.3),
        Marker("ankle_roll", weight=2),
        Marker("ankle_roll", (LEVER, 0, 0)),
        Marker("ankle_roll", (0, LEVER, 0), weight=0.5),
        Marker("shoulder_roll"),
        Marker("elbow"),
        Marker("wrist_pitch"),
    )
)


class Goal(NamedTuple):
    """What a dancer asks of the robot, in each of T frames."""

    position: Tensor  # (T, 3), of the pelvis
    rotation: Tensor  # (T, 3, 3), of the pelvis
    targets: Tensor  # (T, K, 3), for MARKERS: from the pelvis, in its axes


@exercise
def resize_limb(limb: Tensor, start: Tensor, lengths: Tensor) -> Tensor:
    """A limb (T, N + 1, 3) whose N bones point as those of `limb` (T, N + 1, 3) do.

    It begins at `start` (T, 3), and its bones have the given `lengths` (N,). No bone of `limb` has length 0.
    """
    bones = F.normalize(limb.diff(dim=1), dim=-1) * lengths[:, None]
    return torch.cat([start[:, None], bones], dim=1).cumsum(dim=1)


def goal_for(dancer: Tensor) -> Goal:
    """The goal set by a `dancer` (T, 22, 3) who has the course's body and stands on Z = 0."""
    turned, small, up = part_orientations(dancer), SHRINK * dancer, torch.tensor([0.0, 0, 1])
    pelvis, chest = turned[:, PELVIS], turned[:, SPINE[-1]]

    # The G1 has no toes to rise on. Where she lifts a heel the foot stays flat, and the body comes down.
    clear = torch.minimum(dancer[:, TOES, 2], dancer[:, ANKLES, 2] - HUMAN_SOLE).clamp(min=0)  # (T, 2)
    sink = small[:, ANKLES, 2] - (SOLE + SHRINK * clear)
    lowered = smoothed(sink.amin(dim=1, keepdim=True), sigma=2) * up
    position = small[:, HIPS].mean(1) + HIP_DROP * pelvis[..., 2] - lowered

    # She can brush a foot along the floor, but the G1's would grip. So a foot that travels is lifted.
    speed = FPS * torch.gradient(small[:, ANKLES, :2], dim=0)[0].norm(dim=-1)  # (T, 2)
    swing = (speed - speed.amin(dim=1, keepdim=True)).clamp(max=1) * SWING_HEIGHT
    heights = SOLE + torch.maximum(SHRINK * clear, smoothed(swing, sigma=1))

    points = []
    for side, mirror in enumerate(torch.tensor([[1, 1, 1], [1, -1, 1]])):
        forward, left = _foot_axes(turned[:, ANKLES[side]], clear[:, side])
        outward = WIDEN * mirror[1] * left
        ankle = torch.cat([small[:, ANKLES[side], :2], heights[:, side, None]], dim=1) + outward
        knee = small[:, KNEES[side]] - lowered + outward
        points += [knee, ankle, ankle + LEVER * forward, ankle + LEVER * left]
        shoulder = (
            position + rotate(pelvis, torch.tensor(WAIST)) + rotate(chest, torch.tensor(SHOULDER) * mirror)
        )
        arm = dancer[:, [SHOULDERS[side], ELBOWS[side], WRISTS[side]]]
        points += resize_limb(arm, shoulder, torch.tensor(ARM_LENGTHS)).unbind(1)
    return Goal(position, pelvis, (torch.stack(points, dim=1) - position[:, None]) @ pelvis)


def _foot_axes(foot: Tensor, clear: Tensor) -> tuple[Tensor, Tensor]:
    """Forward and left (T, 3) for a `foot` (T, 3, 3): level near the floor, and hers once it is `clear` (T,)."""
    freedom = ((clear - 0.05) / 0.15).clamp(0, 1)[:, None]
    flatten = torch.cat([torch.ones(len(foot), 2), freedom], dim=1)
    left = F.normalize(foot[..., 1] * flatten, dim=-1)
    up = F.normalize(torch.lerp(torch.tensor([0.0, 0, 1]), foot[..., 2], freedom), dim=-1)
    return torch.linalg.cross(left, up), left


def turning_speed(goal: Goal) -> Tensor:
    """How fast (T − 1,) the goal's pelvis turns, about any axis, in radians a second."""
    turns = Rotation.from_matrix((goal.rotation[:-1].mT @ goal.rotation[1:]).numpy())
    return FPS * torch.from_numpy(turns.magnitude()).float()
