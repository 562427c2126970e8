"""Diffusion and flow matching on a mixture of Gaussians, where the ideal denoiser is known. Taught in chapter 3b."""

from course_systems.primers.generative.flow import noise_to_data
from course_systems.primers.generative.mixture import Mixture, footprints
from course_systems.primers.generative.paths import Denoise, Level

__all__ = ["Denoise", "Level", "Mixture", "footprints", "noise_to_data"]
