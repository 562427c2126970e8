"""The solo model's settings. Those from `sampling_steps` on have no effect on training."""

from dataclasses import dataclass
from typing import Literal

from course_lib.training.settings import Count, Positive, Share
from course_systems.reactdance.diffusion.sizes import DuetSizes


@dataclass(frozen=True)
class SoloSizes(DuetSizes):
    layers: Count = 4
    causal: bool = False
    energy: bool = True  # whether the denoiser is told how hard to dance
    inpainting: Share = 0.2  # how often it was given part of a training window, and filled in the rest
    fastest_salsa: Positive = 170  # beats per minute. A faster song is danced at half time.
    sampling_steps: Count = 12
    sampling_shift: Positive = 6.0  # see `solve`
    sampling_order: Literal[1, 2] = 2
    slow_noise: tuple[float, ...] = ()  # by STYLES; see `with_more_slow_noise`
    usual_energy: tuple[Positive, ...] = ()  # likewise: what is asked for in place of an energy of 1
    guidance: float = 3.0  # the strength for every stage, unless others are given
