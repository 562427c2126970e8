"""A tracking reward for a policy that must get through any dance."""

import numpy as np

from course_systems.pfm_hr.devices.arrays import namespace
from course_systems.pfm_hr.env.reward import tracking_reward
from course_systems.pfm_hr.robot import State, angle_between


def lenient_reward(state: State, target: State) -> np.ndarray:
    """The reward (N,) for a policy that must get through any dance: it gives up detail to keep its place.

    `tracking_reward` is flat once the root is 0.7 m off, so nothing calls a stray robot back. Here the root's
    distance and angle cost at a steady rate, all the way to where `has_failed` gives up.
    """
    distance = namespace(state.qpos).linalg.norm(state.position - target.position, axis=1)
    angle = angle_between(state.rotation, target.rotation)
    return 0.5 * tracking_reward(state, target) + 0.3 * (1 - distance).clip(0) + 0.2 * (1 - angle).clip(0)
