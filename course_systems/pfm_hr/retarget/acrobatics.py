"""Acrobatics, where the dancer's rules fail: the feet leave the floor, the hands bear weight, and joints run out."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from course_lib.motion.rotations import rotate
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import Clip, at_control_rate
from course_systems.pfm_hr.retarget.markers import ARM_LENGTHS, MARKERS
from course_systems.pfm_hr.retarget.solver import (
    DAMPINGS,
    damped_step,
    hinge_jacobian,
    pose_robot,
    solve_angles,
)


def within_limits(clip: Clip, rounds: int = 12) -> Clip:
    """The clip with every joint inside its range, and its hands and feet still where they were.

    Cutting off what a waist cannot bend would lift the hands from a box. Here the other joints and the root make
    up for it, by damped least squares.
    """
    qpos = torch.tensor(clip.qpos).float()
    lower, upper = torch.tensor(g1.LOWER).float(), torch.tensor(g1.UPPER).float()
    position, angles = qpos[:, :3], qpos[:, 7:].clamp(lower, upper)
    turn = Rotation.from_quat(clip.qpos[:, 3:7], scalar_first=True)
    weights = torch.tensor([3.0 if "wrist" in m.link or "ankle" in m.link else 0.3 for m in MARKERS])
    wanted = position[:, None] + pose_robot(qpos[:, 7:]).markers @ torch.tensor(turn.as_matrix()).float().mT
    shift = torch.eye(3).expand(len(qpos), len(MARKERS), 3, 3)  # moving the root moves every marker alike
    for _ in range(rounds):
        root, posed = torch.tensor(turn.as_matrix()).float(), pose_robot(angles)
        spin = torch.linalg.cross(shift, posed.markers[:, :, None]).mT  # and turning it swings them round it
        jacobian = torch.cat([shift, spin, hinge_jacobian(*posed)], dim=-1)  # (T, K, 3, 35)
        jacobian = (jacobian * weights[:, None, None]).flatten(1, 2)
        miss = (((wanted - position[:, None]) @ root - posed.markers) * weights[:, None]).flatten(1)
        pressure = (jacobian.mT @ miss[..., None])[:, 6:, 0]
        stuck = F.pad((angles <= lower) & (pressure < 0) | (angles >= upper) & (pressure > 0), (6, 0))
        step = damped_step(jacobian * ~stuck[:, None], miss, torch.zeros(len(qpos), 35), damping=0.05)
        position = position + rotate(root, step[:, :3])
        turn = turn * Rotation.from_rotvec(step[:, 3:6].numpy())
        angles = (angles + step[:, 6:]).clamp(lower, upper)
    joints = angles.double().numpy().clip(g1.LOWER, g1.UPPER)
    return replace(
        clip, qpos=np.concatenate([position.numpy(), turn.as_quat(scalar_first=True), joints], axis=1)
    )


FLIP_SCALE = 0.85  # the G1's lengths over those of MimicKit's humanoid
# Where the humanoid's ball joints and hinges are in a frame, after its root's position and rotation vector.
HUMANOID_WAIST = 6
HUMANOID = {
    "right": {"shoulder": 12, "elbow": 15, "hip": 20, "knee": 23, "ankle": 24},
    "left": {"shoulder": 16, "elbow": 19, "hip": 27, "knee": 30, "ankle": 31},
}


def humanoid_angles(frames: np.ndarray) -> np.ndarray:
    """The G1's angles (T, 29) for the humanoid's `frames` (T, 34). The legs and the waist may be out of range."""

    def ball(column: int) -> Rotation:
        return Rotation.from_rotvec(frames[:, column : column + 3])

    legs = [
        np.c_[
            ball(at["hip"]).as_euler("YXZ"), frames[:, at["knee"]], ball(at["ankle"]).as_euler("YXZ")[:, :2]
        ]
        for at in (HUMANOID["left"], HUMANOID["right"])
    ]
    body = np.concatenate([*legs, ball(HUMANOID_WAIST).as_euler("ZXY")], axis=1)
    angles = np.pad(body, ((0, 0), (0, len(g1.JOINTS) - body.shape[1])))

    # The two bodies' shoulders differ, so the arms copy directions. The humanoid's rest out to its sides.
    targets = pose_robot(torch.tensor(angles).float()).markers
    for side, outward in (("left", 1), ("right", -1)):
        at, first = HUMANOID[side], [marker.link for marker in MARKERS].index(f"{side}_shoulder_roll")
        upper = ball(HUMANOID_WAIST) * ball(at["shoulder"])
        lower = upper * Rotation.from_rotvec(frames[:, at["elbow"], None] * [0, 0, 1])
        bones = [
            part.apply([0, outward * length, 0])
            for part, length in zip((upper, lower), ARM_LENGTHS, strict=True)
        ]
        targets[:, first + 1 : first + 3] = targets[:, first, None] + torch.tensor(
            np.stack(bones, 1).cumsum(1)
        )
    angles[:, body.shape[1] :] = solve_angles(targets, DAMPINGS)[:, body.shape[1] :].numpy()
    return angles


def with_flight(clip: Clip, airborne: float = 0.08) -> Clip:
    """A clip whose one leap obeys gravity. Before and after it, the robot's lowest part stands still on the floor.

    The leap is the stretch around the highest frame in which the robot is over `airborne` metres up, and a frame
    at each end.
    """
    qpos, heights = clip.qpos.copy(), robot.clearance(clip.qpos)
    low, top = np.flatnonzero(heights <= airborne), heights.argmax()
    off, on = low[low < top][-1], low[low > top][0]
    qpos[:, 2] -= heights

    limbs = robot.body_positions(qpos)[:, g1.KEY_BODIES]
    above_lowest = limbs[1:, :, 2:] - limbs[1:, :, 2:].min(axis=1, keepdims=True)  # (T - 1, 4, 1)
    bearing = np.exp(-above_lowest / 0.02)
    slide = (bearing * np.diff(limbs[..., :2], axis=0)).sum(axis=1) / bearing.sum(axis=1)
    slide[off:on] = 0
    qpos[1:, :2] -= slide.cumsum(axis=0)

    centre, times = robot.centre_of_mass(qpos), np.arange(on - off + 1)[:, None] / clip.fps
    arc = centre[off] + (centre[on] - centre[off]) * times / times[-1]
    arc[:, 2:] += 9.81 / 2 * times * (times[-1] - times)
    path = np.concatenate([centre[:off], arc, centre[on + 1 :]])
    path = gaussian_filter1d(path, 1, axis=0, mode="nearest")  # a foot that rolls would jolt it
    qpos[:, :3] += path - centre
    return replace(clip, qpos=qpos, on_floor=True)


def retarget_flip(frames: np.ndarray, fps: float, name: str, holds: tuple[int, int] = (8, 20)) -> Clip:
    """The G1's version of a flip by MimicKit's humanoid, `frames` (T, 34). It holds its first and last poses."""
    turns = Rotation.from_rotvec(frames[:, 3:6]).as_quat(scalar_first=True)
    qpos = np.concatenate([FLIP_SCALE * frames[:, :3], turns, humanoid_angles(frames)], axis=1)
    faster = Clip(name, qpos, fps / FLIP_SCALE**0.5)  # a smaller body falls its own height sooner
    clip = with_flight(within_limits(at_control_rate(faster)))
    return replace(clip, qpos=np.pad(clip.qpos, (holds, (0, 0)), mode="edge"))
