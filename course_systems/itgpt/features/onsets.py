"""Where the hits are, and whether they are in time with a chart. Decoders and packs disagree by up to 50 ms."""

import numpy as np

from course_lib.exercise import exercise
from course_lib.music.three_windows import FLUX_LEAD, FPS, spectral_flux

LAGS = np.arange(-60, 61) / 1000


@exercise
def lag_scores(flux: np.ndarray, seconds: np.ndarray, lags: np.ndarray, fps: float) -> np.ndarray:
    """For each of `lags` (L,), the mean of `flux` (frames,) that long after each of `seconds` (steps,): (L,).

    Frame t of the flux is at t / fps seconds. Interpolate linearly between frames.
    """
    return np.interp((seconds + lags[:, None]) * fps, np.arange(len(flux)), flux).mean(axis=1)


def audio_lag(mel: np.ndarray, seconds: np.ndarray) -> float:
    """The seconds by which the hits in `mel` come after the steps at `seconds` (steps,)."""
    return float(LAGS[lag_scores(spectral_flux(mel), seconds - FLUX_LEAD, LAGS, FPS).argmax()])
