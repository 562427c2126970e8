"""The energy score, a proper scoring rule for a random dancer."""

import itertools
from statistics import fmean

from torch import Tensor

from course_lib.exercise import exercise
from course_systems.reactdance.metrics.accuracy import mpjpe


@exercise
def energy_score(samples: Tensor, real: Tensor) -> float:
    """The mean distance of `samples` (S, T, 22, 3) from `real` (T, 22, 3), less half their mean distance apart, in mm.

    A distance is `mpjpe`, and "apart" is over pairs of different samples. One sample alone is 0 apart.
    """
    miss = fmean(mpjpe(sample, real) for sample in samples)
    pairs = [mpjpe(first, second) for first, second in itertools.combinations(samples, 2)]
    return miss - (fmean(pairs) / 2 if pairs else 0.0)
