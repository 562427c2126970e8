"""Is the robot in time? A policy can finish every episode and still dance behind the beat."""

import numpy as np
import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.policy.rollout import Episode


def foot_speeds(episode: Episode) -> tuple[Tensor, Tensor]:
    """How fast each foot moves (T, 2), in metres a second: the reference's, then the robot's."""

    def speeds(qpos: np.ndarray) -> Tensor:
        feet = torch.from_numpy(robot.body_positions(qpos)[:, g1.FEET])  # (T + 1, 2, 3)
        return robot.CONTROL_HZ * feet.diff(dim=0).norm(dim=-1).float()

    return speeds(episode.target), speeds(episode.qpos)


@exercise
def best_delay(wanted: Tensor, done: Tensor, most: int) -> int:
    """The delay d, from −most to most frames, at which done[t + d] is most like wanted[t]. Both are (T, C).

    "Most like" is the least mean squared difference, over the frames t for which both exist.
    """

    def difference(delay: int) -> float:
        start, stop = max(0, -delay), len(wanted) - max(0, delay)
        return float((done[start + delay : stop + delay] - wanted[start:stop]).square().mean())

    return min(range(-most, most + 1), key=difference)


def lag_seconds(episode: Episode, most: int = 4) -> float:
    """How far the robot's feet are behind the reference's, up to `most` frames either way."""
    wanted, done = foot_speeds(episode)
    return best_delay(wanted, done, min(most, len(wanted) // 2)) / robot.CONTROL_HZ
