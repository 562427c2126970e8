"""Accents: a head of selection that hears where jumps and holds belong. Axes: B charts, T steps."""

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from course_systems.itgpt.chart.tokens import TOKENS, jumps_and_holds
from course_systems.itgpt.features.rhythm import PLACES
from course_systems.itgpt.layers.attention import mlp
from course_systems.itgpt.layers.blocks import CrossBlock, EncoderMemory, GapEncoder

if TYPE_CHECKING:
    from course_systems.itgpt.selection.inputs import Steps

USUAL_LOGIT = -2.4  # the log odds that a step is a jump, and likewise a hold: about one in twelve
# How strictly a chart follows them: the best of 2, 3 and 5 on the validation songs.
# At 1, jumps scatter wherever the head is unsure.
ACCENTS = 5.0


class Accents(nn.Module):
    """Each step asks the sound around it how much it stands out. It knows no arrows, so any game can teach it."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.place, self.gaps = nn.Embedding(PLACES, width), GapEncoder(width)
        self.place.weight.data *= 0.3
        self.own_sound, self.cross = mlp(width, width, width), CrossBlock(width, heads)
        self.out = nn.Sequential(nn.LayerNorm(width), mlp(width, width, 2))

    def forward(self, heard: Tensor, gaps: Tensor, place: Tensor, survey: EncoderMemory) -> Tensor:
        """(B, T, 2): by how much the log odds of a jump, and of a hold, exceed the chart's usual ones."""
        x = self.own_sound(heard) + self.place(place) + self.gaps(gaps)
        return self.out(self.cross(x, 0, survey.memories[0], survey.padding))


def accent_bonus(accents: Tensor, real: Tensor) -> Tensor:
    """What `accents` (B, T, 2) add to the logits (B, T, 256). They move jumps and holds, and keep their number."""
    wanted = real.sum(1)[:, None, None] / (1 + math.exp(-USUAL_LOGIT))
    for step in 2.0 ** torch.arange(4, -6, -1):  # bisect for the shift that gives the usual count
        count = ((USUAL_LOGIT + accents).sigmoid() * real[..., None]).sum(1, keepdim=True)
        accents = accents - step * (count - wanted).sign()
    return accents @ torch.from_numpy(jumps_and_holds(np.arange(TOKENS))).to(accents).T


def heard_bonus(
    head: Accents | None,
    strictness: float,
    heard: Tensor,
    steps: "Steps",
    survey: EncoderMemory,
    real: Tensor,
) -> Tensor:
    """`accent_bonus` (B, T, 256) for the sound `heard` (B, T, width). A network without the `head` gets none."""
    if head is None:
        return torch.zeros(*real.shape, TOKENS)
    return accent_bonus(strictness * head(heard, steps.gaps, steps.place, survey), real)
