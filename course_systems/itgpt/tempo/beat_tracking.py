"""Following beats whose tempo changes or drifts."""

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from course_systems.itgpt.features.onsets import FLUX_LEAD
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.itgpt.tempo.bpm import FASTEST, PULSES, SLOWEST

FINE = 250  # positions a second at which a beat may fall
REACH = 1.16  # the most by which the tempo may stray from the song's main one, as a factor
WOBBLE = 0.1  # what a beat pays for each position by which its length differs from the last's
JUMP = 5.0  # the most that it pays


def main_tempo(flux: np.ndarray) -> float:
    """As `find_tempo`, roughly, but from pieces of eight seconds, within which even a drifting tempo is steady."""
    pieces = np.lib.stride_tricks.sliding_window_view(flux - flux.mean(), 8 * FPS)[:: 4 * FPS]
    spectrum, step = np.abs(rfft(pieces * np.hanning(8 * FPS), 2**13)).mean(axis=0), 60 * FPS / 2**13
    spectrum = maximum_filter1d(spectrum - uniform_filter1d(spectrum, 101), 3)
    bins = np.arange(round(SLOWEST / step), round(FASTEST / step))
    return step * bins[np.sum([spectrum[pulses * bins] for pulses in PULSES], axis=0).argmax()]


def onset_envelope(flux: np.ndarray) -> np.ndarray:
    """The flux at FINE positions a second, less its local mean, in units of its deviation."""
    times = np.arange(len(flux) * FINE // FPS) / FINE - FLUX_LEAD
    hits = np.interp(times * FPS, np.arange(len(flux)), flux - uniform_filter1d(flux, FPS // 2))
    return hits / (hits.std() + 1e-9)


def _pattern(triple: bool) -> list[tuple[float, float]]:
    """Where in a beat a hit is expected, as a fraction, and its weight. The weights add up to 1."""
    return [(0, 0.6), (2 / 3, 0.4)] if triple else [(0, 0.42), (0.5, 0.42), (0.25, 0.08), (0.75, 0.08)]


def beat_strength(hits: np.ndarray, beats: np.ndarray, triple: bool) -> float:
    """The mean of `hits` where the `beats` (seconds) expect them."""
    places = [(beats[:-1] + part * np.diff(beats), weight) for part, weight in _pattern(triple)]
    return sum(weight * np.interp(at * FINE, np.arange(len(hits)), hits).mean() for at, weight in places)


def follow_beats(hits: np.ndarray, period: float, triple: bool = False) -> np.ndarray:
    """The times of the beats that land on the most `hits` and change length the least, by dynamic programming.

    A state is where a beat ends and how long it was. They may all be half a beat off: the bar line settles that.
    """
    lengths = np.arange(round(period * FINE / REACH), round(period * FINE * REACH) + 1)
    change = np.abs(lengths[:, None] - lengths)
    cost = np.minimum(WOBBLE * change**3, JUMP + 0.1 * change).astype(np.float32)  # (now, before)
    lead = int(lengths[-1])
    padded = np.pad(hits.astype(np.float32), (2 * lead, 0))
    onward = np.zeros((len(padded), len(lengths)), np.float32)  # the best score before a beat of each length
    came = np.zeros(onward.shape, np.uint8)
    for first in range(lead, len(padded), lengths[0]):  # no beat within this block starts within it
        ends = np.arange(first, min(first + lengths[0], len(padded)))
        starts = ends[:, None] - lengths
        landed = sum(
            w * padded[starts + np.round(part * lengths).astype(int)] for part, w in _pattern(triple)
        )
        best = onward[starts, np.arange(len(lengths))] + landed * lengths / (period * FINE)
        options = best[:, None] - cost
        came[ends] = options.argmax(axis=2)
        onward[ends] = np.take_along_axis(options, came[ends][..., None].astype(int), axis=2)[..., 0]
    end, length = np.unravel_index(onward[-lead:].argmax(), onward[-lead:].shape)
    path = [len(padded) - lead + int(end)]
    while path[-1] >= 2 * lead:
        length = came[path[-1], length]
        path.append(path[-1] - lengths[length])
    return (np.array(path[::-1]) - 2 * lead) / FINE
