"""Methods that take little skill, to hold beside the two networks."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from course_lib.charts.chart import Chart, slot_grid
from course_lib.charts.corpus import Take
from course_lib.charts.echo import chart_echo
from course_lib.charts.features import FPS, spectral_flux
from course_lib.charts.lag import FLUX_LEAD
from course_lib.charts.timing import BAR, SLOTS
from course_lib.charts.tokens import MIRRORS, TOKENS, mirror_tokens
from course_lib.exercise import exercise

Counts = dict[tuple[int, ...], np.ndarray]


def slot_frequencies(charts: Sequence[Chart], meter: int) -> np.ndarray:
    """(4, 48): how often each slot of a bar has a step, in the `charts` whose meter is nearest to `meter`."""
    nearest = min(abs(chart.meter - meter) for chart in charts)
    grids = [slot_grid(c.ticks, c.beats // BAR * BAR) for c in charts if abs(c.meter - meter) == nearest]
    return np.concatenate(grids).reshape(-1, BAR, SLOTS).mean(axis=0)


def deaf_probabilities(charts: Sequence[Chart], take: Take) -> np.ndarray:
    """(the take's charts, beats, 48): the same bar over and over, whatever the music does."""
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


def count_ngrams(charts: Sequence[Chart], order: int) -> Counts:
    """For each run of under `order` tokens in `charts` and their mirrors, how often each token (256,) follows."""
    counts: Counts = defaultdict(lambda: np.zeros(TOKENS, dtype=np.float32))
    for tokens in (
        mirror_tokens(chart.tokens, mirror).tolist() for chart in charts for mirror in MIRRORS.values()
    ):
        for t, token in enumerate(tokens):
            for first in range(max(t - order + 1, 0), t + 1):
                counts[tuple(tokens[first:t])][token] += 1
    return dict(counts)


@exercise
def ngram_scores(counts: Counts, history: tuple[int, ...]) -> np.ndarray:
    """Probabilities (256,) of the token after `history`, by backing off to shorter and shorter endings of it.

    Start with p = 1 / 256 everywhere. Then go through the endings of `history`, from the empty one to the
    whole. If `counts` has that ending, with counts c (256,), p becomes (c + 5 * p) / (sum(c) + 5).
    """
    p = np.full(TOKENS, 1 / TOKENS)
    for first in range(len(history), -1, -1):
        if (seen := counts.get(history[first:])) is not None:
            p = (seen + 5 * p) / (seen.sum() + 5)
    return p


def ngram_predictions(counts: Counts, order: int, chart: Chart) -> np.ndarray:
    """(steps, 256): each step's probabilities, given the `order` - 1 true steps before it."""
    tokens = chart.tokens.tolist()
    return np.stack(
        [ngram_scores(counts, tuple(tokens[max(t - order + 1, 0) : t])) for t in range(len(tokens))]
    )


def echo_predictions(chart: Chart) -> np.ndarray:
    """(steps, 256): the votes of the chart's own earlier steps, without the abstentions. It needs no training set."""
    return chart_echo(chart.ticks, chart.tokens) * (np.arange(TOKENS) > 0)
