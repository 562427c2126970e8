"""Selection without a network: n-grams of the training charts, and the repetition prior by itself."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.additions.repetition import chart_repetition_prior
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.tokens import MIRRORS, TOKENS, mirror_tokens

Counts = dict[tuple[int, ...], np.ndarray]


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


def repetition_predictions(chart: Chart) -> np.ndarray:
    """(steps, 256): the votes of the chart's own earlier steps, without the abstentions. It needs no training set."""
    return chart_repetition_prior(chart.ticks, chart.tokens) * (np.arange(TOKENS) > 0)
