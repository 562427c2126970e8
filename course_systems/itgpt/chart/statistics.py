"""The jumps, holds and awkward steps that players count in a chart."""

import numpy as np

from course_systems.itgpt.chart.playable import impossible_steps
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.chart.tokens import HOLD, LEFT, RIGHT, SINGLE_TAPS, TAP, held_before, tokens_to_rows


def awkward_steps(chart: Chart) -> tuple[int, int]:
    """The double-steps and the crossovers in a chart's runs of single taps that are under a beat apart.

    Feet take turns, except that a repeated panel keeps its foot. When that sends a foot to the far side
    panel, it is a crossover if the next side step comes out right. If not, the player would stay twisted,
    and uses one foot twice instead: a double-step.
    """
    single = np.isin(chart.tokens, SINGLE_TAPS) & (held_before(chart.tokens) == 0)
    joined = single[1:] & single[:-1] & (np.diff(chart.ticks) < SLOTS)
    double_steps = crossovers = 0
    for run in np.split(chart.tokens, np.flatnonzero(~joined) + 1):
        foot = np.cumsum(np.diff(run, prepend=0) != 0) % 2
        first_of_its_panel = np.diff(run, prepend=0) != 0
        sides = (foot ^ (run == RIGHT))[np.isin(run, (LEFT, RIGHT)) & first_of_its_panel].tolist()
        natural = sides[0] if sides else 0
        for side, following in zip(sides, [*sides[1:], None], strict=False):
            if side != natural and following == side:
                double_steps, natural = double_steps + 1, side
            elif side != natural:
                crossovers += 1
    return double_steps, crossovers


def footwork(charts: list[Chart]) -> dict[str, float]:
    """Counts for each 100 steps of `charts`."""
    rows = tokens_to_rows(np.concatenate([chart.tokens for chart in charts]))
    double_steps, crossovers = np.sum([awkward_steps(chart) for chart in charts], axis=0)
    counts = {
        "jumps": (np.isin(rows, (TAP, HOLD)).sum(axis=1) > 1).sum(),
        "holds": (rows == HOLD).sum(),
        "double-steps": double_steps,
        "crossovers": crossovers,
        "impossible": sum(impossible_steps(chart.tokens) for chart in charts),
    }
    return {name: 100 * float(count) / len(rows) for name, count in counts.items()}
