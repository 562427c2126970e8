"""What the networks hear: the library's log mel spectrograms through three windows."""

import numpy as np

from course_lib.music.three_windows import BANDS, FPS, RATE, WINDOWS, standardised, three_window_mel

__all__ = ["BANDS", "FPS", "RATE", "WINDOWS", "analyse", "standardised", "three_window_mel"]


def analyse(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the generator needs of `samples` (n,): the standardised spectrogram, and each frame's log power."""
    mel = three_window_mel(samples)
    return standardised(mel), np.log(np.exp(mel[..., 1]).sum(axis=1))
