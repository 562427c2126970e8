"""DDC with help that it never had: the beat grid, on which ITGPT and the rules all work."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import maximum_filter1d

from course_systems.itgpt.baselines.ddc.placement import FPS, level_of
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.data.takes import Take


def grid_probabilities(scores: Mapping[str, np.ndarray], take: Take) -> np.ndarray:
    """(the take's charts, beats, 48): at each sixteenth, DDC's highest score within 20 ms; between them, 0.

    `scores` has the `step_scores` (5, frames) of each song, by its title.
    """
    beats = max(chart.beats for chart in take.charts)
    sixteenths = take.charts[0].timing.seconds(np.arange(0, beats * SLOTS, SLOTS // 4))
    highest = maximum_filter1d(scores[take.title], 5, axis=1)
    frames = np.arange(highest.shape[1])
    probabilities = np.zeros((len(take.charts), beats, SLOTS))
    for grid, chart in zip(probabilities, take.charts, strict=True):
        heard = np.interp(sixteenths * FPS, frames, highest[level_of(chart.meter)], left=0, right=0)
        grid[:, :: SLOTS // 4] = heard.reshape(beats, 4)
    return probabilities
