"""The rhythm of a new chart, from the artist's charts on either side of it. Axes: T beats."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import binary_opening
from torch import Tensor

from course_lib.training.loop import device_of
from course_systems.itgpt.additions.consensus import usual_pace
from course_systems.itgpt.chart.song import Chart, in_time_with
from course_systems.itgpt.chart.timing import BAR, SLOTS
from course_systems.itgpt.generate.rhythms import APART, FEWEST, pick_steps
from course_systems.itgpt.guided.inputs import Guides, guide_conditions, guide_features, holding
from course_systems.itgpt.guided.model import Guide

THRESHOLD = 0.38  # F1 is highest when a step is taken at a little under half of that F1
REST = BAR * SLOTS  # ticks without a step that make a rest


@torch.no_grad()
def guide_logits(model: Guide, guides: Guides, meter: int, beats: int) -> Tensor:
    """(T * 48, 4): the logits of MARKS at each tick, for a chart of `meter`."""
    inputs = guide_features(guides, beats), guide_conditions(guides, meter)
    return model(*(part[None].to(device_of(model)) for part in inputs))[0].cpu()


def open_ticks(main: Chart, charts: Sequence[Chart], beats: int) -> np.ndarray:
    """(T * 48,): where a chart on the timing of `main` may step. That is not where all the artist's `charts` rest."""
    ticks, charts = np.arange(beats * SLOTS), in_time_with(main, charts)
    steps = np.concatenate([chart.ticks for chart in charts])
    held = np.any([holding(chart, ticks) for chart in charts], axis=0)
    resting = binary_opening(~np.isin(ticks, steps) & ~held, np.ones(REST))
    return ~resting & (ticks >= steps.min()) & (ticks <= steps.max()) & ~main.timing.skipped(ticks)


def guided_rhythm(chances: np.ndarray, guides: Guides, meter: int, below: int) -> np.ndarray:
    """The ticks for `chances` (T * 48,): more than `below`, and clearly between the numbers that the guides have."""
    fewest, most = (chart and _steps_apart(chart, meter) for chart in guides)
    if fewest and most and fewest > most:
        fewest = most = (fewest + most) // 2
    fewest = max(FEWEST, below + 1, min(fewest or 0, int((chances > THRESHOLD / 8).sum())))
    ticks = pick_steps(chances, guides.main.timing.seconds(np.arange(len(chances))), THRESHOLD, fewest)
    return np.sort(ticks[np.argsort(-chances[ticks], kind="stable")[: most and max(most, fewest)]])


def _steps_apart(chart: Chart, meter: int) -> int:
    """The nearest that a chart of `meter` may come to `chart` in its number of steps."""
    return max(round(len(chart.ticks) * (usual_pace(meter) / usual_pace(chart.meter)) ** APART), 1)
