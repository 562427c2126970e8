"""Placement from audio alone: ITGPT beside the trained DDC, under one protocol.

- A method gets the recording and each chart's meter, and not the human's beat grid or the chart's game.
  Those that need a grid all get the one that our tracker finds.
- A step is right within 20 ms of the human's, whose times are corrected for the audio's lag once, for all methods.
- Each method gets a threshold for each of DDC's five levels, chosen on the validation recordings.
  A row "as shipped" has no such help: it is what `course chart`, or DDC's demo, writes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from course_lib.training.extending import labelled
from course_lib.training.harness import Scores, Table
from course_systems.itgpt.baselines import ddc
from course_systems.itgpt.baselines.rhythm_rules import deaf_probabilities
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import SLOTS, Timing, beats_within
from course_systems.itgpt.chart.tokens import LEFT
from course_systems.itgpt.data.recordings import Recording
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.features.spectrogram import FPS, RATE, analyse
from course_systems.itgpt.generate.rhythms import place_steps, slot_probabilities
from course_systems.itgpt.metrics.timed import Proposed, counts_f1, step_counts
from course_systems.itgpt.placement.model import Placement
from course_systems.itgpt.timing import find_timing

THRESHOLDS = np.arange(1, 50) / 50
Placer = Callable[[Take], np.ndarray]  # a take to probabilities (charts, beats, 48)
Method = Callable[[Recording], list[Proposed]]  # one for each of the take's charts
Heard = Mapping[str, np.ndarray]  # DDC's scores (5, frames) for each song, by its title


def judge_from_audio(
    model: Placement,
    training: Sequence[Chart],
    heard: Heard,
    validation: Sequence[Recording],
    test: Sequence[Recording],
) -> Table:
    """A row for each method, with its F1 on `test`: in all, by game and by song. Without `heard`, DDC has none."""
    tracked = cache(lambda take: find_timing(take.mel).timing)
    ours = labelled("ITGPT", model)
    placers: dict[str, Placer] = {
        ours: lambda take: slot_probabilities(model, take.mel, take.charts[0].timing, _meters(take)),
        "slot frequencies": partial(deaf_probabilities, training),
    }
    if heard:
        gridded = placers["DDC on grid"] = partial(ddc.grid_probabilities, heard)
        # The geometric mean of what DDC hears and what the place in the bar suggests.
        placers["DDC + frequencies"] = lambda take: np.sqrt(
            gridded(take) * deaf_probabilities(training, take)
        )
    tuned: dict[str, Method] = {name: partial(on_grid, placer, tracked) for name, placer in placers.items()}
    if heard:
        tuned["DDC"] = partial(ddc_peaks, heard)

    table = {name: timed_scores(m, test, best_thresholds(m, validation)) for name, m in tuned.items()}
    table[f"{ours}, as shipped"] = timed_scores(
        partial(our_steps, model, tracked), test, [0.5] * len(ddc.THRESHOLDS)
    )
    if heard:
        table["DDC, as shipped"] = timed_scores(tuned["DDC"], test, ddc.THRESHOLDS)
    return table


def ddc_peaks(heard: Heard, recording: Recording) -> list[Proposed]:
    scores = heard[recording.take.title]
    return [Proposed(*ddc.peaks(scores[ddc.level_of(meter)])) for meter in _meters(recording.take)]


def on_grid(placer: Placer, tracked: Callable[[Take], Timing], recording: Recording) -> list[Proposed]:
    """Run `placer` on a take whose charts have the tracked timing, their meters, and one step at the audio's end."""
    take, timing = recording.take, tracked(recording.take)
    ticks = np.arange(beats_within(timing, len(take.mel) / FPS) * SLOTS)
    blank = tuple(Chart(ticks[-1:], np.array([LEFT]), meter, timing) for meter in _meters(take))
    grids = placer(replace(take, charts=blank, game="dance"))
    return [Proposed(timing.seconds(ticks), grid.ravel()) for grid in grids]


def our_steps(model: Placement, tracked: Callable[[Take], Timing], recording: Recording) -> list[Proposed]:
    """The steps that `course chart` places, each with a score of 1."""
    timing, meters = tracked(recording.take), sorted(set(_meters(recording.take)))
    mel, power = analyse(recording.samples(RATE))
    rhythms = dict(zip(meters, place_steps(model, mel, power, timing, meters), strict=True))
    return [Proposed(timing.seconds(rhythms[m]), np.ones(len(rhythms[m]))) for m in _meters(recording.take)]


def best_thresholds(method: Method, validation: Sequence[Recording]) -> list[float]:
    """A threshold for each level, such that together they give the highest pooled F1."""
    counts = np.zeros((len(ddc.THRESHOLDS), len(THRESHOLDS), 3))  # by level and threshold
    for recording in validation:
        for chart, proposed in zip(recording.take.charts, method(recording), strict=True):
            counts[ddc.level_of(chart.meter)] += step_counts(proposed, chart.seconds, THRESHOLDS)

    # Start from the best single threshold, which a level with no chart keeps. Then improve one level at a time.
    levels = np.arange(len(counts))
    chosen = np.full(len(counts), counts_f1(counts.sum(axis=0)).argmax())
    for level in np.tile(levels[counts.any(axis=(1, 2))], 3):
        others = counts[levels, chosen].sum(axis=0) - counts[level, chosen[level]]
        chosen[level] = counts_f1(others + counts[level]).argmax()
    return THRESHOLDS[chosen].tolist()


def timed_scores(method: Method, test: Sequence[Recording], thresholds: Sequence[float]) -> Scores:
    """F1 with the counts pooled: over all of `test`, over each kind of game, and over each song."""
    groups: dict[str, np.ndarray] = {}
    for recording in test:
        take = recording.take
        for chart, proposed in zip(take.charts, method(recording), strict=True):
            (counts,) = step_counts(proposed, chart.seconds, [thresholds[ddc.level_of(chart.meter)]])
            for name in ("F1", "F1 dance" if take.game == "dance" else "F1 arcade", take.title):
                groups[name] = groups.get(name, 0) + counts
    return {name: float(counts_f1(counts)) for name, counts in groups.items()}


def _meters(take: Take) -> list[int]:
    return [chart.meter for chart in take.charts]
