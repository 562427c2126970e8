"""Where in the beat the hits fall, at a given tempo."""

import numpy as np

from course_systems.itgpt.features.onsets import FLUX_LEAD, lag_scores
from course_systems.itgpt.features.spectrogram import FPS

PHASES = 192  # trial positions of the beat


def beat_profile(flux: np.ndarray, beats: np.ndarray, period: float) -> np.ndarray:
    """(PHASES,): the mean flux at each fraction of a beat after the times `beats`."""
    return lag_scores(flux, beats - FLUX_LEAD, np.arange(PHASES) / PHASES * period, FPS)


def lateness(flux: np.ndarray, parts: list[np.ndarray], period: float) -> np.ndarray:
    """For each stretch of beats, the seconds by which its hits follow the eighths of all the other stretches."""
    profiles = np.stack([beat_profile(flux, part, period).reshape(2, -1).sum(axis=0) for part in parts])
    match = np.fft.irfft(
        np.fft.rfft(profiles) * np.fft.rfft(profiles.sum(axis=0) - profiles).conj(), 8 * PHASES
    )
    return ((match.argmax(axis=1) / (8 * PHASES) + 0.5) % 1 - 0.5) * period / 2
