"""The spectrogram, cut up by beat for placement and by step for selection."""

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.features.spectrogram import FPS

FRAMES = 32  # a beat
LEAD = 4  # of a beat's frames come before it, so that a hit on the beat is seen to rise
REACH = 10  # frames on each side of a step


def frames_at(mel: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The nearest frames (..., BANDS, 3) to `seconds` (...). Outside the audio is its quietest level."""
    index = np.round(seconds * FPS).astype(int)
    frames = mel[index.clip(0, len(mel) - 1)]
    if (outside := (index < 0) | (index >= len(mel))).any():
        frames[outside] = mel[:: 1 + len(mel) // 200].min(axis=0)
    return frames


@exercise
def beat_frames(mel: np.ndarray, beat_times: np.ndarray) -> np.ndarray:
    """(beats, 32, BANDS, 3) from `mel` (frames, BANDS, 3): the same number of frames a beat at any tempo.

    `beat_times` (beats + 1,) is when each beat starts, and last when the final one ends. Frame k of a beat
    is taken (k - LEAD) / FRAMES of that beat's own length after its start.
    """
    fractions = (np.arange(FRAMES) - LEAD) / FRAMES
    return frames_at(mel, beat_times[:-1, None] + np.diff(beat_times)[:, None] * fractions)


def step_frames(mel: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(steps, 21, BANDS, 3): a tenth of a second on each side of each of `seconds` (steps,)."""
    return frames_at(mel, seconds[:, None] + np.arange(-REACH, REACH + 1) / FPS)


def typical_bpm(beat_times: np.ndarray) -> float:
    """The tempo of the median beat."""
    return 60 / max(float(np.median(np.diff(beat_times))), 0.01)
