"""How well a robot follows its reference: a hand-made reward after DeepMimic's, and early termination."""

from collections.abc import Callable

import numpy as np

from course_lib.exercise import exercise
from course_systems.pfm_hr.devices.arrays import namespace
from course_systems.pfm_hr.devices.host import answered_in_numpy
from course_systems.pfm_hr.robot import State, angle_between

# Where N robots are and where they should be, to their rewards (N,). `train_tracker.train` takes your own.
Reward = Callable[[State, State], np.ndarray]


@exercise
def tracking_reward(state: State, target: State) -> np.ndarray:
    """The reward (N,), between 0 and 1, for N robots in `state` that should be in `target`.

    It is a sum of five terms w · exp(−k · error), each error a sum of squares.
    """
    xp = namespace(state.qpos)  # NumPy; or torch, when the robots are on a GPU

    def squared(difference: np.ndarray) -> np.ndarray:
        return (difference**2).reshape(len(difference), -1).sum(axis=1)

    angle = angle_between(state.rotation, target.rotation)
    root_pose = squared(state.position - target.position) + 0.5 * angle**2
    root_motion = squared(state.velocity - target.velocity) + 0.1 * squared(state.spin - target.spin)
    return (
        0.30 * xp.exp(-squared(state.joints - target.joints))
        + 0.05 * xp.exp(-0.01 * squared(state.joint_velocities - target.joint_velocities))
        + 0.25 * xp.exp(-10 * squared(state.limbs - target.limbs))
        + 0.25 * xp.exp(-5 * root_pose)
        + 0.15 * xp.exp(-root_motion)
    )


@exercise
def has_failed(state: State, target: State) -> np.ndarray:
    """Which robots (N,) have a root that is off by over 0.25 m in height, 1 rad in angle or 1 m in all."""
    offset = state.position - target.position
    angle = angle_between(state.rotation, target.rotation)
    distance = (offset**2).sum(axis=1) ** 0.5
    return (abs(offset[:, 2]) > 0.25) | (angle > 1.0) | (distance > 1.0)


answered_in_numpy(tracking_reward, has_failed)
