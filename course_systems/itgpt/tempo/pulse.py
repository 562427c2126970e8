"""The steady beat that fits a song best, and how well it fits."""

from typing import NamedTuple

import numpy as np

from course_systems.itgpt.chart.timing import BAR
from course_systems.itgpt.features.onsets import spectral_flux
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.itgpt.tempo.bpm import PULSES, STRETCH, find_tempo, pulse_strength, swung
from course_systems.itgpt.tempo.downbeat import first_downbeat
from course_systems.itgpt.tempo.profile import PHASES, beat_profile, lateness

PROMINENT = 3.5  # times the strength of nearby tempos; noise reaches about 2
STEADY = 0.7  # the share of the stretches that must agree with the rest of the song


class Pulse(NamedTuple):
    bpm: float
    offset: float  # as in #OFFSET
    steadiness: float  # from 0 to 1


def find_pulse(mel: np.ndarray, bpm: float | None = None) -> Pulse:
    """The steady beat that fits `mel` (frames, 80, 3), standardised. Beat 0 starts a bar, at or before 0 s."""
    flux = spectral_flux(mel)
    bpm = bpm or find_tempo(flux)
    period = 60 / bpm
    beats = np.arange(0, max(len(mel) / FPS - period, period), period)
    downbeat = _eighth(flux, beats, period)
    downbeat += (
        period / 2 * first_downbeat(mel, downbeat + np.arange(2 * len(beats)) * period / 2, swung(flux, bpm))
    )
    offset = (0.05 - downbeat) % (BAR * period) - 0.05  # a downbeat in the first 50 ms is beat 0 itself
    return Pulse(bpm, round(float(offset), 3), _steadiness(flux, beats, period))


def _eighth(flux: np.ndarray, beats: np.ndarray, period: float) -> float:
    """Seconds from `beats` to the grid of eighths, which the sharpest hits fix. In swing, to the beat itself."""
    profile = beat_profile(flux, beats, period)
    if swung(flux, 60 / period):  # the long note starts on the beat, and the short one two thirds later
        third = profile.reshape(3, -1).sum(axis=0).argmax()
        hits = np.array([np.roll(profile, 4 - third - k * PHASES // 3)[:9].max() for k in range(3)])
        return float(third / PHASES + (hits + 0.6 * np.roll(hits, 1)).argmax() / 3) * period
    return float(profile.reshape(2, -1).sum(axis=0).argmax() / PHASES * period)


def _steadiness(flux: np.ndarray, beats: np.ndarray, period: float) -> float:
    """The share of stretches whose hits lie within 15 ms of where the other stretches put the eighths.

    Even noise has a best tempo, so the answer is 0 unless this one stands well above its neighbours.
    """
    tempos = 60 / period * np.append(1, np.linspace(0.85, 1.15, 16))
    strengths = np.sum(
        [pulse_strength(flux - flux.mean(), pulses * tempos, FPS) for pulses in PULSES], axis=0
    )
    if strengths[0] <= PROMINENT * np.median(strengths):
        return 0.0
    parts = np.array_split(beats, min(max(len(beats) // STRETCH, 4), len(beats)))
    return float(np.mean(np.abs(lateness(flux, parts, period)) < 0.015))
