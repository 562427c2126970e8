"""How sure we may be: intervals, multiple comparisons and power. Axes: S seeds, C held-out clips."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy import stats

from course_lib.exercise import exercise


@exercise
def bootstrap_interval(gains: np.ndarray, resamples: int, random: np.random.Generator) -> tuple[float, float]:
    """A 95% interval for the mean of `gains` (S, C), over seeds and clips that we might have had instead.

    A resample draws S rows and C columns with replacement, and takes the mean of the table where they cross.
    """
    seeds, clips = gains.shape
    rows = random.integers(seeds, size=(resamples, seeds, 1))
    columns = random.integers(clips, size=(resamples, 1, clips))
    means = gains[rows, columns].mean(axis=(1, 2))
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


@exercise
def interval_coverage(
    interval: Callable[[np.ndarray], tuple[float, float]],
    shape: tuple[int, int],
    spreads: tuple[float, float, float],
    random: np.random.Generator,
) -> float:
    """The share of 400 made-up experiments, with no true gain, whose `interval(gains)` holds 0.

    A table of gains (S, C) is the sum of three normal draws, whose standard deviations are `spreads`: one for each
    seed, one for each clip, and one for each entry.
    """
    seeds, clips = shape
    held = 0
    for _ in range(400):
        of_seed = random.normal(0, spreads[0], (seeds, 1))
        of_clip = random.normal(0, spreads[1], (1, clips))
        low, high = interval(of_seed + of_clip + random.normal(0, spreads[2], shape))
        held += low <= 0 <= high
    return held / 400


@exercise
def holm_discoveries(p_values: Mapping[str, float], level: float) -> list[str]:
    """The names of the tests that Holm's method accepts as discoveries, from the smallest p-value up.

    Of m tests, the smallest p-value must be at most level / m, the next level / (m - 1), and so on, until one is not.
    """
    found: list[str] = []
    for name in sorted(p_values, key=p_values.__getitem__):
        if p_values[name] > level / (len(p_values) - len(found)):
            break
        found.append(name)
    return found


@exercise
def seeds_needed(gain: float, spread: float, power: float, random: np.random.Generator) -> int:
    """The fewest seeds, from 2 up to 200, at which a true `gain` is found in a share `power` of 4,000 experiments.

    A seed's gain is normal, with the standard deviation `spread`. It is found if the two-sided 95% t-interval of the
    seeds' mean lies wholly above 0. If 200 are too few, the answer is 200.
    """
    for seeds in range(2, 200):
        gains = random.normal(gain, spread, (4000, seeds))
        error = gains.std(axis=1, ddof=1) / math.sqrt(seeds)
        low = gains.mean(axis=1) - stats.t.ppf(0.975, seeds - 1) * error
        if (low > 0).mean() >= power:
            return seeds
    return 200
