"""What the guide network is told: the artist's charts on either side of the meter that is wanted.

Axes: T beats, and S = 4 T sixteenths.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_systems.itgpt.additions.consensus import usual_pace
from course_systems.itgpt.chart.song import Chart, in_time_with
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.chart.tokens import HOLD, TAP, held_before, jumps_and_holds, tokens_to_rows

SIXTEENTH = SLOTS // 4  # ticks
MARKS = ("step", "jump", "hold", "release")  # what a tick may have. A release here presses nothing
CHART_FEATURES = SIXTEENTH + len(MARKS) + 2
FEATURES = 2 * CHART_FEATURES + 1
CONDITIONS = 6


class Guides(NamedTuple):
    """The artist's nearest charts to a meter. One of the two may be missing."""

    easier: Chart | None
    harder: Chart | None

    @property
    def charts(self) -> list[Chart]:
        return [chart for chart in self if chart]

    @property
    def main(self) -> Chart:
        """The one whose timing the new chart takes."""
        return self.charts[-1]


def guides_for(meter: int, charts: Sequence[Chart]) -> Guides:
    """Of `charts`, which are sorted by meter, the easiest that is as hard as `meter` and the hardest that is not."""
    harder = next((chart for chart in charts if chart.meter >= meter), None)
    easier = [chart for chart in in_time_with(harder or charts[-1], charts) if chart.meter < meter]
    return Guides(easier[-1] if easier else None, harder)


def token_marks(tokens: np.ndarray) -> np.ndarray:
    """(steps, 4): which of MARKS each of `tokens` (steps,) has."""
    presses = np.isin(tokens_to_rows(tokens), (TAP, HOLD)).any(axis=1)
    return np.column_stack([np.ones_like(presses), jumps_and_holds(tokens), ~presses])


def marks(chart: Chart, beats: int) -> np.ndarray:
    """(T * 48, 4): which of MARKS each tick of the first `beats` beats has."""
    grid = np.zeros((max(beats, chart.beats) * SLOTS, len(MARKS)), dtype=np.float32)
    grid[chart.ticks] = token_marks(chart.tokens)
    return grid[: beats * SLOTS]


def holding(chart: Chart, ticks: np.ndarray) -> np.ndarray:
    """Whether a hold is down at each of `ticks`."""
    held = np.append(held_before(chart.tokens), 0)
    return held[np.searchsorted(chart.ticks, ticks)] > 0


def chart_features(chart: Chart | None, beats: int) -> np.ndarray:
    """(S, CHART_FEATURES): a sixteenth's steps and their kinds, whether it is held, and whether a step repeats."""
    if chart is None:
        return np.zeros((4 * beats, CHART_FEATURES))
    grid = marks(chart, beats).reshape(-1, SIXTEENTH, len(MARKS))
    sixteenths = np.arange(len(grid))
    repeats = chart.ticks[1:][chart.tokens[1:] == chart.tokens[:-1]]
    held, repeated = holding(chart, sixteenths * SIXTEENTH), np.isin(sixteenths, repeats // SIXTEENTH)
    return np.column_stack([grid[..., 0], grid.max(axis=1), held, repeated])


def guide_features(guides: Guides, beats: int) -> Tensor:
    """(S, FEATURES): both guides, and the log of the time that each sixteenth takes, which shows the stops."""
    lengths = np.diff(guides.main.timing.seconds(np.arange(4 * beats + 1) * SIXTEENTH))
    parts = [*(chart_features(chart, beats) for chart in guides), 2 * np.log(10 * lengths.clip(0.03, 0.3))]
    return torch.from_numpy(np.column_stack(parts)).float()


def guide_conditions(guides: Guides, meter: int, scale: float = 1.0) -> Tensor:
    """(CONDITIONS,): for each guide, that it is there, its pace, and how much busier `meter` usually is than its own.

    No meter is an input, only a ratio, so the new chart is on the artist's scale. Training varies that `scale`.
    """
    told = []
    for chart in guides:
        if chart is None:
            told += [0.0, 0.0, 0.0]
        else:
            ratio = usual_pace(scale * meter) / usual_pace(scale * chart.meter)
            told += [1.0, np.log(chart.pace / 3), 2 * np.log(ratio)]
    return torch.tensor(told).float()
