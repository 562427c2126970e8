"""Placement without one of its parts, for the comparisons of chapter 16. The shipped network has them all."""

import functools
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from course_systems.itgpt.placement.hierarchy import SECTION, SLICES, GatedCompression
from course_systems.itgpt.placement.sizes import PlacementSizes

if TYPE_CHECKING:
    from course_systems.itgpt.placement.model import Placement


def ablate(model: "Placement", sizes: PlacementSizes) -> None:
    """Take out of a new network whatever `sizes` switches off."""
    if not sizes.hierarchy:  # the paper's ablation: one compression, from slices to beats
        model.hierarchy = nn.Sequential(GatedCompression(SLICES, sizes.slice_width, sizes.width))
    if not sizes.games:
        model.add_module("game", nn.Identity())
    if sizes.deaf:
        vars(model)["listen"] = functools.partial(listen_to_silence, model)


def listen_to_silence(model: "Placement", audio: Tensor) -> Tensor:
    """(B, T, width) for zeros in place of `audio` (B, T, 32, 80, 3). Sections are all alike, so one is encoded."""
    songs, beats = audio.shape[:2]
    one_beat = model.slices(torch.zeros_like(audio[:1, :1]))
    one_section = model.hierarchy(one_beat.repeat(1, SECTION, 1))
    return model.game(one_section.repeat(songs, beats // SECTION + 1, 1)[:, :beats])
