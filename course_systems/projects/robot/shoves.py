"""The test's shoves: one a second, level, in a random direction, and each harder than the last."""

import numpy as np

from course_systems.pfm_hr.env.environment import TrackingEnvironment
from course_systems.pfm_hr.env.observation import observe
from course_systems.pfm_hr.env.step import Step
from course_systems.pfm_hr.robot.description import CONTROL_HZ

SHOVE = 0.12  # m/s: the first shove, and how much harder each is than the last


def shoves(ages: np.ndarray, random: np.random.Generator, shove: float = SHOVE) -> np.ndarray:
    """The changes (..., 3) to the velocities of robots whose episodes are `ages` (...) steps old. Most are zero."""
    speeds = np.where(ages % CONTROL_HZ == 0, shove * ages / CONTROL_HZ, 0)
    angles = random.uniform(0, 2 * np.pi, ages.shape)
    return speeds[..., None] * np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)


class ShovingEnvironment(TrackingEnvironment):
    """A TrackingEnvironment whose robots are shoved as they are in the test."""

    def step(self, actions: np.ndarray) -> Step:
        step = super().step(actions)
        self.state.qvel[:, :3] += shoves(self.frames - self.starts, self.random)
        self.observation = observe(self.state, self.reference, self.frames)
        return step
