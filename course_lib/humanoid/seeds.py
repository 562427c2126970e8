"""Reading a handful of runs honestly: could the gap between two methods be the luck of their seeds?"""

import itertools
from collections.abc import Sequence

from course_lib.exercise import exercise


def wins(first: Sequence[float], second: Sequence[float]) -> float:
    """Over all pairs of a value from each, how often the first is the smaller. A tie counts a half."""
    return sum((a < b) + 0.5 * (a == b) for a in first for b in second)


@exercise
def chance_of_gap(first: Sequence[float], second: Sequence[float]) -> float:
    """How often the runs, dealt afresh into groups of these sizes, are at least as lopsided as they are now.

    A deal's lopsidedness is how far its `wins` lie from half the number of pairs, in either direction.
    Every way of choosing which runs form the first group counts once, the real one included.
    """
    runs, even = [*first, *second], len(first) * len(second) / 2
    gaps = []
    for chosen in itertools.combinations(range(len(runs)), len(first)):
        others = [run for index, run in enumerate(runs) if index not in chosen]
        gaps.append(abs(wins([runs[index] for index in chosen], others) - even))
    return sum(gap >= abs(wins(first, second) - even) for gap in gaps) / len(gaps)
