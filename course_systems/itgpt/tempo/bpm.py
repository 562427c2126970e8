"""A song's tempo from its audio alone, finely enough that the last step is still on the beat."""

import numpy as np
from scipy.fft import irfft, rfft
from scipy.ndimage import maximum_filter1d

from course_lib.exercise import exercise
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.itgpt.tempo.profile import lateness

SLOWEST, FASTEST = 100, 215  # beats per minute; any other tempo has a half or a double in this range
PULSES = (1, 2, 4)  # a beat: quarter notes, eighths and sixteenths
STRETCH = 32  # beats that are checked together for steadiness


@exercise
def pulse_strength(flux: np.ndarray, tempos: np.ndarray, fps: float) -> np.ndarray:
    """How strongly `flux` (T,) repeats at each of `tempos` (K,), in beats per minute: (K,).

    Frame t is an arrow of length flux[t], turned by one whole turn for each beat that has passed by
    t / fps seconds. The strength is the length of the mean arrow.
    """
    turns = tempos[:, None] / 60 * np.arange(len(flux)) / fps  # (K, T)
    return np.abs(np.exp(2j * np.pi * turns) @ flux) / len(flux)


def find_tempo(flux: np.ndarray) -> float:
    """One FFT gives `pulse_strength` at every tempo of a coarse list. A finer search follows, around the best."""
    flux = flux - flux.mean()
    spectrum, step = np.abs(rfft(flux, 16 * len(flux))), 60 * FPS / (16 * len(flux))
    bins = np.arange(round(SLOWEST / step), round(FASTEST / step))
    best = step * bins[np.sum([spectrum[pulses * bins] for pulses in PULSES], axis=0).argmax()]
    for reach in (step, step / 5):
        tempos = best + np.linspace(-reach, reach, 11)
        best = tempos[
            np.sum([pulse_strength(flux, pulses * tempos, FPS) for pulses in PULSES], axis=0).argmax()
        ]
    return round(_without_drift(flux, float(best) * _true_beat(flux, float(best))), 3)


def swung(flux: np.ndarray, bpm: float) -> bool:
    """Whether beats divide in three, and not in two."""
    two, three, four, six = pulse_strength(flux - flux.mean(), bpm * np.array([2, 3, 4, 6]), FPS)
    return bool(three + six > 1.3 * (two + four))


def _true_beat(flux: np.ndarray, bpm: float) -> float:
    """What to multiply `bpm` by. Swing at 120 has the pulses of 180, but only the true beat repeats bar by bar."""
    repeats = irfft(np.abs(rfft(flux, 2 * len(flux))) ** 2)[: len(flux)]  # the autocorrelation
    repeats = maximum_filter1d(repeats, 3)

    def by_the_bar(factor: float) -> float:
        lags = np.array([1, 2, 4, 8]) * 60 * FPS / (bpm * factor)
        return float(np.interp(lags, np.arange(len(repeats)), repeats).sum()) * (1.6 if factor == 1 else 1)

    return max(
        (f for f in (1, 2 / 3, 4 / 3, 3 / 4, 3 / 2) if SLOWEST - 1 <= bpm * f <= FASTEST + 1), key=by_the_bar
    )


def _without_drift(flux: np.ndarray, bpm: float) -> float:
    """Correct `bpm` by the drift that most stretches agree on. A splice in the song pulls a Fourier sum, not this."""
    period = 60 / bpm
    beats = np.arange(0, len(flux) / FPS - period, period)
    if len(beats) < 4 * STRETCH:
        return bpm
    parts = np.array_split(beats, min(len(beats) // (STRETCH // 2), 64))
    late, when = lateness(flux, parts, period), np.array([part.mean() for part in parts])
    first, second = np.triu_indices(len(parts), 1)
    slopes = (late[second] - late[first]) / (when[second] - when[first])  # of each pair: Theil and Sen's fit
    return bpm * (1 - float(np.median(slopes)))
