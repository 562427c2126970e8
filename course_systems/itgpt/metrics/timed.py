"""Placement scored in seconds, as DDC scores it. It needs no grid, so a wrong tempo or offset costs its due."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

TOLERANCE = 0.020  # seconds on each side of a human's step


class Proposed(NamedTuple):
    """Where a method might step in one chart."""

    seconds: np.ndarray  # (moments,)
    scores: np.ndarray  # (moments,): it steps where these pass a threshold


def step_counts(
    proposed: Proposed, human: np.ndarray, thresholds: Sequence[float] | np.ndarray
) -> np.ndarray:
    """(thresholds, 3): the steps that are right, the method's steps, and the `human`'s (steps,), in seconds.

    A human's step is matched at most once. What lies before their first step or after their last is not scored.
    """
    reach = TOLERANCE + 1e-9
    inside = (proposed.seconds >= human[0] - reach) & (proposed.seconds <= human[-1] + reach)
    seconds, scores = proposed.seconds[inside], proposed.scores[inside]
    nearest = np.searchsorted((human[:-1] + human[1:]) / 2, seconds)
    close = np.abs(seconds - human[nearest]) <= reach
    best = np.full(len(human), -np.inf)  # the highest score that each of the human's steps drew
    np.maximum.at(best, nearest[close], scores[close])
    return np.array([((best > t).sum(), (scores > t).sum(), len(human)) for t in thresholds])


def counts_f1(counts: np.ndarray) -> np.ndarray:
    """The F1 (...) of `step_counts` (..., 3), which may be summed over charts first."""
    return 2 * counts[..., 0] / (counts[..., 1] + counts[..., 2])
