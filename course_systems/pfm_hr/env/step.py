"""What the environment reports of one control step."""

from dataclasses import dataclass

import numpy as np

from course_systems.pfm_hr.robot import State


@dataclass
class Step:
    """What one control step did to N robots, before any of them was reset."""

    previous_joints: np.ndarray  # (N, 29), from the same episode
    state: State
    frames: np.ndarray  # (N,): the reference frames that `state` should match
    observation: np.ndarray  # (N, O), of `state`
    failed: np.ndarray  # (N,): it fell, strayed or blew up
    ended: np.ndarray  # (N,): it failed, or its time is up
    age: np.ndarray  # (N,): steps since its episode began
