"""The samples of one iteration, and what they say of how the robots are doing."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_systems.pfm_hr.env.step import Step
from course_systems.pfm_hr.robot import CONTROL_HZ


class Rollout(NamedTuple):
    """T steps of N robots, exploring."""

    observations: Tensor  # (T, N, O)
    actions: Tensor  # (T, N, 29), in units of the exploration noise, so that to PPO their variance is 1
    log_probs: Tensor  # (T, N)
    steps: list[Step]

    def stacked(self, field: str) -> Tensor:
        """One field of every `Step`, (T, N, ...)."""
        return torch.from_numpy(np.stack([getattr(step, field) for step in self.steps]))

    def transitions(self) -> tuple[Tensor, Tensor]:
        """The joint angles before and after every step, (T·N, 29) each."""
        before = np.concatenate([step.previous_joints for step in self.steps])
        after = np.concatenate([step.state.joints for step in self.steps])
        return torch.from_numpy(before).float(), torch.from_numpy(after).float()

    def episodes(self) -> dict[str, float]:
        """How many episodes ended, and their mean length; or, if none did, how long they have run so far."""
        lengths = np.concatenate([step.age[step.ended] for step in self.steps])
        mean = lengths.mean() if len(lengths) else self.steps[-1].age.mean()
        return {"episodes": len(lengths), "episode_seconds": float(mean) / CONTROL_HZ}
