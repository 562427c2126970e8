"""What the networks are given: the spectrogram, cut up by beat or by step, and a chart's rhythm."""

from course_lib.music.three_windows import FLUX_LEAD, spectral_flux
from course_systems.itgpt.features.frames import FRAMES, LEAD, beat_frames, frames_at, step_frames
from course_systems.itgpt.features.onsets import lag_scores
from course_systems.itgpt.features.spectrogram import FPS, RATE, analyse

__all__ = [
    "FLUX_LEAD",
    "FPS",
    "FRAMES",
    "LEAD",
    "RATE",
    "analyse",
    "beat_frames",
    "frames_at",
    "lag_scores",
    "spectral_flux",
    "step_frames",
]
