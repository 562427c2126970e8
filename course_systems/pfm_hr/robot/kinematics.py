"""Where the G1's parts are in a given pose.

A pose `qpos` is 36 numbers: the pelvis's position, its quaternion (wxyz), and the 29 joint angles.
"""

import functools

import mujoco
import numpy as np

from course_systems.pfm_hr import g1
from course_systems.pfm_hr.robot.description import Box, model


@functools.cache
def _scratch() -> mujoco.MjData:
    return mujoco.MjData(model())


def _kinematics(qpos: np.ndarray, *fields: str) -> list[np.ndarray]:
    """The named fields of MuJoCo's data for each of the poses (N, 36), stacked."""
    robot, data = model(), _scratch()
    pose, views = data.qpos, [getattr(data, field) for field in fields]
    stacks = [np.empty((len(qpos), *view.shape)) for view in views]
    for index, row in enumerate(qpos):
        pose[:] = row
        mujoco.mj_kinematics(robot, data)
        for stack, view in zip(stacks, views, strict=True):
            stack[index] = view
    return stacks


def body_positions(qpos: np.ndarray) -> np.ndarray:
    """Poses (N, 36) to the world position of each of `g1.BODIES`, (N, 30, 3)."""
    return _kinematics(qpos, "xpos")[0][:, 1:]


def shapes(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre (N, G, 3) and the axes (N, G, 3, 3) of each of the robot's G shapes, in the world."""
    centres, axes = _kinematics(qpos, "geom_xpos", "geom_xmat")
    return centres[:, 1:], axes[:, 1:].reshape(len(qpos), -1, 3, 3)


def clearance(qpos: np.ndarray, feet_only: bool = False) -> np.ndarray:
    """The height of the robot's lowest point in each pose (N, 36): negative when it is in the floor."""
    centres, axes = shapes(qpos)
    size = model().geom_size[1:]
    is_foot = model().geom_type[1:] == mujoco.mjtGeom.mjGEOM_BOX
    upward = np.abs(axes[:, :, 2])  # (N, G, 3): how much of each of a shape's axes is vertical
    reach = np.where(is_foot, (upward * size).sum(-1), size[:, 0] + upward[..., 2] * size[:, 1])
    lowest = centres[..., 2] - reach
    return (lowest[:, is_foot] if feet_only else lowest).min(axis=1)


def lift_out(qpos: np.ndarray, boxes: tuple[Box, ...] = ()) -> np.ndarray:
    """How far (N,) each pose (N, 36) must rise to be out of the floor, and within a centimetre of clear of `boxes`."""
    lifts = np.maximum(-clearance(qpos), 0)
    scene = model(boxes=boxes)
    data = mujoco.MjData(scene)
    for index, pose in enumerate(qpos if boxes else ()):
        while True:
            data.qpos = pose
            data.qpos[2] += lifts[index]
            mujoco.mj_fwdPosition(scene, data)
            if data.contact.dist.min(initial=0) > -0.01:
                break
            lifts[index] += 0.01
    return lifts


def centre_of_mass(qpos: np.ndarray) -> np.ndarray:
    """Poses (N, 36) to the whole robot's centre of mass (N, 3)."""
    return np.average(_kinematics(qpos, "xipos")[0], axis=1, weights=model().body_mass)


def stand(joints: np.ndarray) -> np.ndarray:
    """Poses (N, 36) that put joint angles (N, 29) on the floor, with the shoulders over the feet."""
    qpos = np.zeros((len(joints), 36))
    qpos[:, 3], qpos[:, 7:] = 1, joints
    bodies = body_positions(qpos)
    shoulders = [g1.BODIES.index(f"{side}_shoulder_pitch") for side in g1.ARMS]
    x, y, z = (bodies[:, shoulders] - bodies[:, g1.FEET]).mean(axis=1).T
    turns = np.stack([np.sqrt(x**2 + y**2 + z**2) + z, y, -x, 0 * z], axis=1)  # the shortest, to the vertical
    qpos[:, 3:7] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    qpos[:, 2] -= clearance(qpos)
    return qpos
