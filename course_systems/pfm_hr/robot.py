"""The capsule G1 as a MuJoCo model, and the state of a batch of them."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from course_systems.pfm_hr import g1

# ------------------------------------------------------------------------------------------------------------
# The capsule G1 as a MuJoCo model, and where its parts are in a given pose.
#
# A pose `qpos` is 36 numbers: the pelvis's position, its quaternion (wxyz), and the 29 joint angles.
# ------------------------------------------------------------------------------------------------------------

CONTROL_HZ = 30
PHYSICS_HZ = 120
STANDING_HEIGHT = 0.792  # of the pelvis, with straight legs


class Box(NamedTuple):
    """An obstacle that does not move, in metres along the world's axes."""

    centre: g1.Vector
    size: g1.Vector


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:g}" for value in values)


def _chain(links: Sequence[g1.Link], tip: str) -> str:
    """MJCF for `links`, each nested in the one before, with `tip` inside the last."""
    if not links:
        return tip
    link = links[0]
    shape = ""
    if link.capsule:
        start, end, radius = link.capsule
        shape = f'<geom type="capsule" fromto="{_numbers(start + end)}" size="{radius}"/>'
    return f"""
    <body name="{link.name}" pos="{_numbers(link.offset)}" euler="{_numbers(link.tilt)}">
      <joint name="{link.name}" axis="{_numbers(link.axis == axis for axis in "xyz")}"
             range="{_numbers(link.limits)}" armature="{link.motor.armature}"/>
      <inertial mass="{link.mass}" pos="{_numbers(link.centre)}"
                diaginertia="{_numbers(value / 1000 for value in link.inertia)}"/>
      {shape}{_chain(links[1:], tip)}
    </body>"""


def motors() -> str:
    """MJCF for a PD controller on each joint."""
    return "".join(
        f'<position joint="{link.name}" kp="{link.motor.kp}" kv="{link.motor.kd}" '
        f'forcerange="{-link.motor.torque} {link.motor.torque}"/>'
        for link in g1.LINKS
    )


def obstacles(boxes: Sequence[Box]) -> str:
    """MJCF for `boxes`. Each is a body of its own, so that the robot's shapes keep their numbers."""
    return "".join(
        f'<body pos="{_numbers(box.centre)}"><geom type="box" size="{_numbers(side / 2 for side in box.size)}" '
        'contype="1" conaffinity="0"/></body>'
        for box in boxes
    )


def mjcf(physics_hz: int = PHYSICS_HZ, boxes: Sequence[Box] = ()) -> str:
    """The robot, a floor and any boxes, in MuJoCo's XML. The robot's parts collide with those, and not each other."""
    foot = '<geom name="{}_foot" type="box" size="0.09 0.03 0.008" pos="0.04 0 -0.027"/>'
    head = '<geom type="sphere" size="0.065" pos="0.005 0 0.39"/>'
    legs = "".join(_chain(links, foot.format(side)) for side, links in g1.LEGS.items())
    arms = "".join(_chain(links, "") for links in g1.ARMS.values())
    # MuJoCo's "PGS" is the projected Gauss-Seidel contact solver, no relation of the Pose Geometry Score.
    return f"""
<mujoco model="capsule G1">
  <compiler angle="radian"/>
  <option timestep="{1 / physics_hz!r}" integrator="implicitfast" solver="PGS" iterations="30">
    <flag island="disable"/>
  </option>
  <default><geom contype="0" conaffinity="1" rgba="0.35 0.6 0.85 1"/></default>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="64" height="64" rgb1=".9 .9 .9" rgb2=".8 .8 .8"/>
    <texture type="skybox" builtin="flat" width="8" height="8" rgb1="1 1 1" rgb2="1 1 1"/>
    <material name="tiles" texture="tiles" texuniform="true"/>
  </asset>
  <worldbody>
    <light directional="true" dir="-0.3 0.3 -1" castshadow="false"/>
    <geom name="floor" type="plane" size="0 0 1" contype="1" conaffinity="0" material="tiles" rgba="1 1 1 1"/>
    <body name="pelvis" pos="0 0 {STANDING_HEIGHT}">
      <freejoint/>
      <inertial mass="3.81" pos="0 0 -0.076" diaginertia="0.0105 0.0093 0.0079"/>
      <geom type="capsule" fromto="0 -0.05 -0.08 0 0.05 -0.08" size="0.068"/>
      {legs}{_chain(g1.SPINE, head + arms)}
    </body>{obstacles(boxes)}
  </worldbody>
  <actuator>{motors()}</actuator>
</mujoco>"""


@functools.cache
def model(physics_hz: int = PHYSICS_HZ, boxes: tuple[Box, ...] = ()) -> mujoco.MjModel:
    """The compiled model. It is shared, so copy it before changing it."""
    return mujoco.MjModel.from_xml_string(mjcf(physics_hz, boxes))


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


# ------------------------------------------------------------------------------------------------------------
# The state of a batch of robots. A simulated robot and a reference frame have the same form.
# ------------------------------------------------------------------------------------------------------------


@dataclass
class State:
    """N robots. Indexing picks some of them."""

    qpos: np.ndarray  # (N, 36)
    qvel: np.ndarray  # (N, 35): root velocity, root spin, joint velocities
    rotation: np.ndarray  # (N, 3, 3): the root's axes, as columns
    limbs: np.ndarray  # (N, 4, 3): feet and hands less the root's position, along the world's axes

    @staticmethod
    def of(qpos: np.ndarray, qvel: np.ndarray, bodies: np.ndarray | None = None) -> "State":
        """`bodies` (N, B, 3) are the links' positions in the world, if they are already known."""
        bodies = body_positions(qpos) if bodies is None else bodies
        rotation = Rotation.from_quat(qpos[:, 3:7], scalar_first=True).as_matrix()
        return State(qpos, qvel, rotation, bodies[:, g1.KEY_BODIES] - qpos[:, None, :3])

    @staticmethod
    def joined(states: Sequence["State"]) -> "State":
        return State(
            *(np.concatenate(parts) for parts in zip(*(vars(s).values() for s in states), strict=True))
        )

    def __len__(self) -> int:
        return len(self.qpos)

    def __getitem__(self, which: Any) -> "State":
        return State(*(part[which] for part in vars(self).values()))

    def __setitem__(self, which: Any, other: "State") -> None:
        for part, new in zip(vars(self).values(), vars(other).values(), strict=True):
            part[which] = new

    @property
    def position(self) -> np.ndarray:
        """(N, 3): the root's, in the world."""
        return self.qpos[:, :3]

    @property
    def joints(self) -> np.ndarray:
        """(N, 29)."""
        return self.qpos[:, 7:]

    @property
    def velocity(self) -> np.ndarray:
        """(N, 3): the root's, along the world's axes."""
        return self.qvel[:, :3]

    @property
    def spin(self) -> np.ndarray:
        """(N, 3): the root's angular velocity, about its own axes."""
        return self.qvel[:, 3:6]

    @property
    def joint_velocities(self) -> np.ndarray:
        """(N, 29)."""
        return self.qvel[:, 6:]


def angle_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle (N,) of the turn from each rotation matrix (N, 3, 3) of `first` to that of `second`."""
    trace = (first * second).sum(axis=(1, 2))
    return np.arccos(np.clip((trace - 1) / 2, -1, 1))
