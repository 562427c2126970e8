"""Running a fair experiment: tuning each arm, and pairing their seeds. Axes: S seeds, C held-out clips."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from course_lib.exercise import exercise
from course_lib.progress import progress_bar


@exercise
def tuned_rate(loss_at: Callable[[float], float], start: float, most: int) -> dict[float, float]:
    """The loss at each learning rate that it tries, in search of one that beats the rates half and twice as large.

    Try `start`, half of it and twice it. While the best so far is the smallest or the largest, and fewer than `most`
    have been tried, try the next one beyond it. No rate is tried twice. A loss of NaN is kept as infinity.
    """
    tried: dict[float, float] = {}
    waiting = [start, start / 2, start * 2]
    while waiting and len(tried) < most:
        rate = waiting.pop(0)
        loss = loss_at(rate)
        tried[rate] = math.inf if math.isnan(loss) else loss
        if not waiting:
            best = min(tried, key=tried.__getitem__)
            waiting = [beside for beside in (best / 2, best * 2) if beside not in tried]
    return tried


@exercise
def run_trials(
    arms: Mapping[str, Callable[[int], np.ndarray]],
    seeds: Sequence[int],
    done: dict[tuple[str, int], np.ndarray],
) -> dict[str, np.ndarray]:
    """Each arm's results (S, C), a row for each of `seeds`. An arm maps a seed to its results (C,).

    Each result goes into `done[name, seed]` as soon as it is known, and what is already there is not run again.
    Every arm finishes a seed before any starts the next, so that an experiment that is cut short is still fair.
    """
    for seed in progress_bar(seeds):
        for name, arm in arms.items():
            if (name, seed) not in done:
                done[name, seed] = arm(seed)
    return {name: np.stack([done[name, seed] for seed in seeds]) for name in arms}
