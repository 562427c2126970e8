"""The no-audio ablation: the same network, with its audio replaced by zeros."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from course_systems.itgpt.placement.hierarchy import SECTION

if TYPE_CHECKING:
    from course_systems.itgpt.placement.model import Placement


def encode_silence(model: "Placement", audio: Tensor) -> Tensor:
    """(B, T, width) for zeros in place of `audio` (B, T, 32, 80, 3). Sections are all alike, so one is encoded."""
    songs, beats = audio.shape[:2]
    one_beat = model.slices(torch.zeros_like(audio[:1, :1]))
    one_section = model.hierarchy(one_beat.repeat(1, SECTION, 1))
    return one_section.repeat(songs, beats // SECTION + 1, 1)[:, :beats]
