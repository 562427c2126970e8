"""The state of a batch of robots. A simulated robot and a reference frame have the same form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from course_systems.pfm_hr import g1
from course_systems.pfm_hr.devices.arrays import copied, namespace, put, to_device
from course_systems.pfm_hr.robot.kinematics import body_positions


@dataclass
class State:
    """N robots. Indexing picks some of them. On a GPU, the parts are tensors."""

    qpos: np.ndarray  # (N, 36)
    qvel: np.ndarray  # (N, 35): root velocity, root spin, joint velocities
    rotation: np.ndarray  # (N, 3, 3): the root's axes, as columns
    limbs: np.ndarray  # (N, 4, 3): feet and hands less the root's position, along the world's axes

    @staticmethod
    def of(qpos: np.ndarray, qvel: np.ndarray) -> "State":
        bodies = body_positions(qpos)
        rotation = Rotation.from_quat(qpos[:, 3:7], scalar_first=True).as_matrix()
        return State(qpos, qvel, rotation, bodies[:, g1.KEY_BODIES] - qpos[:, None, :3])

    @staticmethod
    def joined(states: Sequence["State"]) -> "State":
        fields = zip(*(vars(state).values() for state in states), strict=True)
        return State(*map(namespace(states[0].qpos).concatenate, fields))

    def map(self, function: Callable[[Any], Any]) -> "State":
        return State(*map(function, vars(self).values()))

    def copy(self) -> "State":
        return self.map(copied)

    def to(self, device: torch.device) -> "State":
        return self.map(lambda part: to_device(part, device))

    def put(self, mask: np.ndarray, other: "State") -> None:
        """`arrays.put`, for every part."""
        for part, new in zip(vars(self).values(), vars(other).values(), strict=True):
            put(part, mask, new)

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
    return namespace(trace).arccos(((trace - 1) / 2).clip(-1, 1))
