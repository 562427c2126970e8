"""What selection is told of a chart's rhythm."""

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.chart.timing import BAR, SLOTS

PLACES = 4 * BAR + 1  # the sixteenths of a bar, and one more for a step between two
PACES = 10  # whole steps a second
GAP_EDGES = np.array([0.13, 0.17, 0.26, 0.34, 0.51, 0.76, 1.01, 2.01, 4.01, 8.01, 16.01, 32.01])  # beats


@exercise
def gap_buckets(ticks: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each of `ticks` (steps,), the buckets of its gaps to the step before and the step after: (steps, 2).

    A gap is measured in beats of 48 ticks, and its bucket is the number of `edges` below it.
    The gap before the first step and the gap after the last are 0.
    """
    gaps = np.diff(ticks, prepend=ticks[0], append=ticks[-1]) / SLOTS
    return np.searchsorted(edges, np.stack([gaps[:-1], gaps[1:]], axis=1))


def rhythm_inputs(ticks: np.ndarray, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gaps (steps, 2), places (steps,) and paces (steps,) of one chart, which are known before any arrow is."""
    place = np.where(ticks % 12 == 0, ticks // 12 % (4 * BAR), PLACES - 1)
    pace = min(int(len(ticks) / (np.ptp(seconds) + 1)), PACES - 1)
    return gap_buckets(ticks, GAP_EDGES), place, np.full(len(ticks), pace)
