"""Where the hits are, and whether they are in time with a chart. Decoders and packs disagree by up to 50 ms."""

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.features.spectrogram import FPS

FLUX_LEAD = 0.005  # seconds by which the flux peaks before a hit, because a window reaches ahead
LAGS = np.arange(-60, 61) / 1000


def spectral_flux(mel: np.ndarray, bands: slice = slice(None)) -> np.ndarray:
    """(frames,): the mean rise of `bands` in the short window, from the frame before to the frame after."""
    level = np.pad(mel[:, bands, 0].astype(np.float32), ((1, 1), (0, 0)), mode="edge")
    return np.maximum(level[2:] - level[:-2], 0).mean(axis=1)


@exercise
def lag_scores(flux: np.ndarray, seconds: np.ndarray, lags: np.ndarray, fps: float) -> np.ndarray:
    """For each of `lags` (L,), the mean of `flux` (frames,) that long after each of `seconds` (steps,): (L,).

    Frame t of the flux is at t / fps seconds. Interpolate linearly between frames.
    """
    return np.interp((seconds + lags[:, None]) * fps, np.arange(len(flux)), flux).mean(axis=1)


def audio_lag(mel: np.ndarray, seconds: np.ndarray) -> float:
    """The seconds by which the hits in `mel` come after the steps at `seconds` (steps,)."""
    return float(LAGS[lag_scores(spectral_flux(mel), seconds - FLUX_LEAD, LAGS, FPS).argmax()])
