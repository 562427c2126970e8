"""A song's timing: one steady tempo, or else its tracked beats, joined by as few tempos as will do."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_lsq_spline
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from course_systems.itgpt.chart.timing import BAR, SLOTS, Timing, steady
from course_systems.itgpt.features.onsets import spectral_flux
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.itgpt.tempo.beat_tracking import beat_strength, follow_beats, main_tempo, onset_envelope
from course_systems.itgpt.tempo.bpm import swung
from course_systems.itgpt.tempo.downbeat import first_downbeat
from course_systems.itgpt.tempo.profile import beat_profile
from course_systems.itgpt.tempo.pulse import STEADY, find_pulse

GAIN = 1.2  # a moving tempo must land on this many times as much as the steady one
FORGIVEN = 0.03  # seconds off the steady beat, as after a splice, that no player would mind
CLOSE = 0.01  # seconds by which a written beat may miss a followed one
CLEAR = 1.05  # noise scores up to 0.8, and the validation songs 1.4 or more


class Fit(NamedTuple):
    timing: Timing
    sure: bool  # if not, the steps may well miss the beat


def find_timing(mel: np.ndarray, bpm: float | None = None) -> Fit:
    """The timing of `mel` (frames, 80, 3), standardised. It has one tempo unless several fit clearly better."""
    pulse, flux = find_pulse(mel, bpm), spectral_flux(mel)
    fit = Fit(steady(pulse.bpm, pulse.offset), pulse.steadiness >= STEADY)
    if bpm is None and len(mel) > 15 * FPS:
        hits, triple = onset_envelope(flux), swung(flux, pulse.bpm)
        beats = follow_beats(hits, 60 / (pulse.bpm if pulse.steadiness >= 0.5 else main_tempo(flux)), triple)
        fixed = np.arange(-pulse.offset, len(mel) / FPS, 60 / pulse.bpm)
        moving, still = (beat_strength(hits, times, triple) for times in (beats, fixed))
        eighth = 30 / pulse.bpm
        strayed = np.abs((beats + pulse.offset + eighth / 2) % eighth - eighth / 2) > FORGIVEN
        if moving > max(GAIN * still, CLEAR) and strayed.mean() > 0.08:
            fit = Fit(through(_from_a_downbeat(mel, beats, triple)), True)
    return fit if bpm else Fit(_halved_if_slow(mel, fit.timing), fit.sure)


def _from_a_downbeat(mel: np.ndarray, beats: np.ndarray, triple: bool) -> np.ndarray:
    """The true beats among the eighths of `beats` (seconds), from a bar line at or before the start of the song."""
    eighths = np.interp(np.arange(2 * len(beats) - 1) / 2, np.arange(len(beats)), beats)
    beats = eighths[first_downbeat(mel, eighths, triple) :: 2]
    period = (beats[BAR] - beats[0]) / BAR
    return np.append(beats[0] - period * np.arange(BAR * (beats[0] > 0.05), 0, -1), beats)


def through(beats: np.ndarray) -> Timing:
    """A timing whose beat k is within CLOSE of `beats` (seconds), once their jitter is smoothed, with few tempos."""
    number, smooth = np.arange(len(beats)), beats.copy()
    smooth[3:-3] = gaussian_filter1d(beats, 1.0, radius=3)[3:-3]

    def line(corners: list[int]) -> np.ndarray:
        """The closest beats whose tempo changes only at `corners`."""
        return make_lsq_spline(number, smooth, [corners[0], *corners, corners[-1]], k=1)(number)

    corners = [0, len(beats) - 1]
    while (miss := np.abs(np.interp(number, corners, smooth[corners]) - smooth)).max() > CLOSE:
        corners = sorted([*corners, int(miss.argmax())])
    for corner in corners[1:-1]:  # an early corner may have been made needless by later ones
        if np.abs(line(fewer := [c for c in corners if c != corner]) - smooth).max() < CLOSE:
            corners = fewer
    times = line(corners)[corners]
    tempos = np.round(60 * np.diff(corners) / np.diff(times), 4).tolist()
    return Timing(tuple(zip((SLOTS * c for c in corners), tempos, strict=False)), round(-float(times[0]), 3))


def _halved_if_slow(mel: np.ndarray, timing: Timing) -> Timing:
    """Half a steady tempo, if nothing falls between its beats, and every other one has only light hits."""
    period = 60 / timing.bpms[0][1]
    beats = np.arange(-timing.offset, len(mel) / FPS - 2 * period, 2 * period)
    if len(timing.bpms) > 1 or len(beats) < 2 * BAR:
        return timing
    everything, low = (
        maximum_filter1d(beat_profile(spectral_flux(mel, bands), beats, 2 * period), 9, mode="wrap").reshape(
            4, -1
        )
        for bands in (slice(None), slice(0, 20))
    )
    between = everything[1::2, 0].mean() - everything.min()
    light, heavy = np.sort(low[::2, 0] - low.min())
    if between > 0.15 * np.ptp(everything) or light > 0.4 * heavy:
        return timing
    pulse = find_pulse(mel, round(30 / period, 3))
    return steady(pulse.bpm, pulse.offset)
