"""Charts and songs, and a chart's rhythm as a grid of 48 slots a beat."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.chart.timing import SLOTS, Timing

GAMES = ("dance", "drums", "keys", "guitar")  # what a chart may be written for


@dataclass(frozen=True, eq=False)
class Chart:
    ticks: np.ndarray  # (steps,) increasing. The release of a hold counts as a step
    tokens: np.ndarray  # (steps,) from 1 to 255
    meter: int  # the difficulty, as its author rated it
    timing: Timing

    @property
    def seconds(self) -> np.ndarray:
        return self.timing.seconds(self.ticks)

    @property
    def beats(self) -> int:
        """The number of beats up to and including that of the last step."""
        return int(self.ticks.max(initial=0)) // SLOTS + 1

    @property
    def pace(self) -> float:
        """Steps a second, from the first to the last."""
        return len(self.ticks) / max(float(np.ptp(self.seconds)), 1.0)


@dataclass(frozen=True, eq=False)
class Song:
    title: str
    artist: str
    charts: tuple[Chart, ...]  # easiest first
    music: Path | None = None


def in_time_with(chart: Chart, others: Iterable[Chart]) -> tuple[Chart, ...]:
    """Those of `others` whose beats fall where `chart`'s do."""
    times = chart.timing.beat_times(chart.beats)
    return tuple(one for one in others if np.abs(one.timing.beat_times(chart.beats) - times).max() < 0.005)


@exercise
def slot_grid(ticks: np.ndarray, beats: int) -> np.ndarray:
    """A Boolean grid (beats, 48), True at each of `ticks` (steps,). Ticks beyond the grid are left out."""
    grid = np.zeros(beats * SLOTS, dtype=bool)
    grid[ticks[ticks < len(grid)]] = True
    return grid.reshape(beats, SLOTS)
