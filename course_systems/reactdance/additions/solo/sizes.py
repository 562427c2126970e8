"""The solo model's settings. The defaults are the shipped model's."""

from dataclasses import dataclass
from typing import Literal

from course_lib.training.settings import BelowOne, Count, Positive, Share
from course_systems.reactdance.diffusion.sizes import DuetSizes


@dataclass(frozen=True)
class SoloSizes(DuetSizes):
    width: Count = 256
    layers: Count = 4
    dropout: BelowOne = 0.1  # of each sublayer's output
    causal: bool = False
    time_width: Count = 16  # how many numbers tell the blocks the noise level; at most `width` are used
    energy: bool = True  # whether the denoiser is told how hard to dance
    inpainting: Share = 0.2  # how often it was given part of a training window, and filled in the rest
    fastest_salsa: Positive = 170  # beats per minute. A faster song is danced at half time.
    sampler: Literal["tuned", "plain"] = "tuned"  # one of the SAMPLERS
