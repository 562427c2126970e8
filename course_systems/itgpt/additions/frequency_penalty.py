"""A frequency penalty on patterns.

The network copies its own earlier steps, so a few chance jumps can otherwise grow into a chart of nothing else.
"""

import torch
from torch import Tensor

from course_systems.itgpt.additions.step_kinds import HOLDS, JUMPS
from course_systems.itgpt.chart.tokens import TOKENS

WINDOW = 32  # steps over which a pattern is counted
USUAL = {"jumps": 7, "holds": 8, "repeats": 5, "trills": 10}  # the most that go unpenalised
PENALTY = 2.0  # by which a logit is lowered for each one too many


def frequency_penalty(logits: Tensor, history: Tensor) -> Tensor:
    """Lower the `logits` (B, 256) of whatever the end of the `history` (B, T) of tokens has too much of."""
    recent, tokens = history[:, -WINDOW:], torch.arange(TOKENS)
    patterns = {  # the steps that had each pattern (B, T), and the tokens that would go on with it
        "jumps": (JUMPS[recent], JUMPS),
        "holds": (HOLDS[recent], HOLDS),
        "repeats": (recent[:, 1:] == recent[:, :-1], recent[:, -1:] == tokens),
        "trills": (recent[:, 2:] == recent[:, :-2], recent[:, -2:][:, :1] == tokens),
    }
    for name, (had, continues) in patterns.items():
        excess = (had.sum(dim=1, keepdim=True) - USUAL[name]).clamp(min=0)
        logits = logits - PENALTY * excess * continues
    return logits
