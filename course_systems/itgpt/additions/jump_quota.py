"""Keeping jumps at the rate that was asked for. Axes: B charts.

Selection copies its own earlier steps, so a chart that starts with few jumps would go on with fewer.
"""

import torch
from torch import Tensor

from course_systems.itgpt.additions.accents import USUAL_LOGIT
from course_systems.itgpt.additions.step_kinds import JUMPS
from course_systems.itgpt.chart.tokens import LEFT, RIGHT

GAIN = 0.5  # added to the logit of a jump for each jump that is owed
MOST = 3.0  # that is ever added, or taken away


class JumpQuota:
    def __init__(self, charts: int) -> None:
        self.owed = torch.zeros(charts)

    def correction(self) -> Tensor:
        """What to add to the next step's logits, (B, 256)."""
        return (GAIN * self.owed).clamp(-MOST, MOST)[:, None] * JUMPS

    def step(self, tokens: Tensor, bonus: Tensor) -> None:
        """Take note of a step's `tokens` (B,). Its `bonus` (B, 256) said how much likelier than usual a jump was."""
        due = (USUAL_LOGIT + bonus[:, LEFT + RIGHT]).sigmoid()
        self.owed += due - JUMPS[tokens].float()
