"""The samples of one iteration, and what they say of how the robots are doing."""

from typing import NamedTuple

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
        """One field of every `Step`, (T, N, ...). Its "observation" is the next one, which follows the action."""
        return torch.stack([torch.as_tensor(getattr(step, field)) for step in self.steps])

    def transitions(self) -> tuple[Tensor, Tensor]:
        """The joint angles before and after every step, (T·N, 29) each."""
        after = torch.cat([torch.as_tensor(step.state.joints) for step in self.steps])
        return self.stacked("previous_joints").flatten(0, 1).float(), after.float()

    def episodes(self) -> dict[str, float]:
        """How many episodes ended, and their mean length; or, if none did, how long they have run so far."""
        ages, ended = self.stacked("age"), self.stacked("ended")
        count = int(ended.sum())
        mean = int((ages * ended).sum()) / count if count else int(ages[-1].sum()) / len(ages[-1])
        return {"episodes": count, "episode_seconds": mean / CONTROL_HZ}
