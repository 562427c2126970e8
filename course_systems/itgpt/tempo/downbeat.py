"""Which eighth starts a bar. Hi-hats often mark the off-beat, so the loudest hit is a poor guide."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from course_systems.itgpt.chart.timing import BAR
from course_systems.itgpt.features.onsets import spectral_flux
from course_systems.itgpt.features.spectrogram import FPS

REGISTERS = (slice(0, 6), slice(6, 20), slice(20, 50), slice(50, 80))  # bands: kick, bass, tune, cymbals
SPANS = (1, 2, 4, 8)  # eighths, over which the sound before a moment is compared with the sound after it
# A softmax regression on the training songs, by `experiments/bar_weights.py`. A column for each clue.
# The rows weigh it at the eighth itself, at every second eighth from there, and at every fourth.
BAR_WEIGHTS = np.array([
    [3.0, -0.2, 0.3, 0.7, 1.9, 0.7, -1.7, -0.5, 1.8, -0.9, 2.4, 0.7, 1.8, 1.1, 2.5, -0.4],
    [0.4, 0.3, 0.7, 0.6, -0.3, -0.2, 0.6, 0.5, 1.0, 1.2, 0.3, 0.6, 0.4, 0.5, 0.1, 0.2],
    [0.3, -0.5, 0.3, 0.1, 0.2, -0.8, -0.9, -0.3, 0.0, -0.1, 0.9, 0.7, 0.3, 0.6, 0.2, 0.1],
])  # fmt: skip
FIRST_SOUND = 2.0  # an eighth's gain if the song begins there, as 8 of 10 training songs do on a bar line


def bar_clues(mel: np.ndarray, eighths: np.ndarray) -> np.ndarray:
    """(8, 3, 16): for each place in a bar of `eighths` (seconds), how its sound compares with the other places'.

    The clues are each register's hits and its level, and how much the low and the high bands change over each span.
    """
    edges = np.round(eighths * FPS).astype(int).clip(0, len(mel) - 1)
    sound = np.add.reduceat(mel[..., 2], edges, dtype=np.float32)[:-1] / np.diff(edges).clip(1)[:, None]
    clues = [maximum_filter1d(spectral_flux(mel, bands), 5)[edges[:-1]] for bands in REGISTERS]
    clues += [np.exp(sound[:, bands].mean(axis=1)) for bands in REGISTERS]
    for span in SPANS:
        after = uniform_filter1d(sound, span, axis=0, origin=-(span // 2), mode="nearest")
        change = np.square(after - np.roll(after, span, axis=0))
        clues += [change[:, :36].mean(axis=1), change[:, 36:].mean(axis=1)]
    bars = np.stack(clues, axis=1)[: len(sound) // 8 * 8].reshape(-1, 8, len(clues))[1:-1]  # the ends are odd
    places = np.log(bars.mean(axis=0) + 1e-6)
    places = np.tanh(3 * (places - places.mean(axis=0))) / 3
    beats, halves = (np.tile(places.reshape(-1, n, len(clues)).mean(axis=0), (8 // n, 1)) for n in (2, 4))
    return np.stack([places, beats, halves], axis=1)


def first_downbeat(mel: np.ndarray, eighths: np.ndarray, on_the_beat: bool = False) -> int:
    """Which of the first eight `eighths` (seconds) starts a bar. With `on_the_beat`, the first is known to be one."""
    if len(eighths) <= 3 * 2 * BAR:
        return 0
    scores = (bar_clues(mel, eighths) * BAR_WEIGHTS).sum(axis=(1, 2))
    level = mel[: 5 * FPS, :, 0].mean(axis=1, dtype=np.float32)
    begins = np.argmax(level > (level[:3].min() + np.quantile(level, 0.9)) / 2) / FPS
    ahead = (begins - eighths[0]) / (eighths[2 * BAR] - eighths[0]) * 2 * BAR  # in eighths
    scores[round(ahead) % (2 * BAR)] += FIRST_SOUND * (abs(ahead - round(ahead)) < 0.25)
    return 2 * int(scores[::2].argmax()) if on_the_beat else int(scores.argmax())
