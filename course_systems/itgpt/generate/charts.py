"""The whole generator: from a song's spectrogram and its timing to charts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import Timing
from course_systems.itgpt.generate.arrows import choose_arrows
from course_systems.itgpt.generate.rhythms import place_steps
from course_systems.itgpt.placement.model import Placement
from course_systems.itgpt.selection.model import Selection

HARDEST_TRAINED = 14  # the highest meter among the dance charts that the shipped weights learned from


@exercise
def make_charts(
    placement: Placement,
    selection: Selection,
    mel: np.ndarray,
    power: np.ndarray,
    timing: Timing,
    meters: Sequence[int],
    seed: int = 0,
) -> tuple[Chart, ...]:
    """A chart for each of `meters`, which rise. `mel` is standardised, and `power` (frames,) is log power.

    There are none if no beat falls where there is sound.
    """
    rhythms = place_steps(placement, mel, power, timing, meters)
    if not all(map(len, rhythms)):
        return ()
    arrows = choose_arrows(selection, rhythms, timing, mel, seed)
    return tuple(Chart(*parts, timing) for parts in zip(rhythms, arrows, meters, strict=True))


def without_crossovers(
    selection: Selection, charts: Sequence[Chart], mel: np.ndarray, seed: int = 0
) -> tuple[Chart, ...]:
    """The same rhythms, with arrows that never send a foot to the far side."""
    rhythms = [chart.ticks for chart in charts]
    arrows = choose_arrows(selection, rhythms, charts[0].timing, mel, seed, crossovers=False)
    return tuple(replace(chart, tokens=tokens) for chart, tokens in zip(charts, arrows, strict=True))
