"""Placement without a network: a no-audio baseline, and the strongest onsets."""

from collections.abc import Sequence

import numpy as np

from course_systems.itgpt.chart.song import Chart, slot_grid
from course_systems.itgpt.chart.timing import BAR, SLOTS
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.features.onsets import FLUX_LEAD, spectral_flux
from course_systems.itgpt.features.spectrogram import FPS


def slot_frequencies(charts: Sequence[Chart], meter: int) -> np.ndarray:
    """(4, 48): how often each slot of a bar has a step, in the `charts` whose meter is nearest to `meter`."""
    nearest = min(abs(chart.meter - meter) for chart in charts)
    grids = [slot_grid(c.ticks, c.beats // BAR * BAR) for c in charts if abs(c.meter - meter) == nearest]
    return np.concatenate(grids).reshape(-1, BAR, SLOTS).mean(axis=0)


def deaf_probabilities(charts: Sequence[Chart], take: Take) -> np.ndarray:
    """The no-audio baseline, (the take's charts, beats, 48): the same bar over and over, whatever the music does."""
    beats = np.arange(max(chart.beats for chart in take.charts))
    return np.stack([slot_frequencies(charts, chart.meter)[beats % BAR] for chart in take.charts])


def onset_probabilities(charts: Sequence[Chart], take: Take) -> np.ndarray:
    """The same shape: the sixteenths with the strongest onsets. Above 0.5 are as many as the meter usually has."""
    beats, flux = max(chart.beats for chart in take.charts), spectral_flux(take.mel)
    seconds = take.charts[0].timing.seconds(np.arange(0, beats * SLOTS, SLOTS // 4)) - FLUX_LEAD
    ranks = (-np.interp(seconds * FPS, np.arange(len(flux)), flux)).argsort().argsort().reshape(beats, 4)
    probabilities = np.zeros((len(take.charts), beats, SLOTS))
    for grid, chart in zip(probabilities, take.charts, strict=True):
        grid[:, :: SLOTS // 4] = 1 - ranks / (2 * beats * slot_frequencies(charts, chart.meter).sum() / BAR)
    return probabilities.clip(0, 1)
