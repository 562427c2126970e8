"""Choosing arrows with a cache of keys and values, against recomputing the context at each step."""

from functools import partial
from typing import Any

import numpy as np
import torch

from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.data.synthetic.charts import studio_charts
from course_systems.itgpt.generate.arrows import choose_arrows
from course_systems.itgpt.selection.model import load_selection
from course_tools.bench.timing import compared, require_agreement, take_turns


def run(steps: int = 1000, charts: int = 5, rounds: int = 1) -> dict[str, Any]:
    """The shipped network, on a song's usual five charts at once. Both sides draw with the same noise."""
    ticks = np.random.default_rng(0).choice([SLOTS // 4, SLOTS // 2, SLOTS], (charts, steps)).cumsum(axis=1)
    model, timing, chosen = load_selection(), studio_charts(0).charts[0].timing, {}

    def choose(cached: bool, length: int = steps) -> None:
        arrows = choose_arrows(model, list(ticks[:, :length]), timing, cached=cached)
        chosen[cached] = torch.from_numpy(np.stack(arrows))

    # The peer is slow, so the first check is on the opening steps. The timed runs are then compared in full.
    for cached in (True, False):
        choose(cached, 50)
    require_agreement("The arrows", chosen[True], chosen[False], tolerance=0)
    seconds = take_turns({"ours": partial(choose, True), "peer": partial(choose, False)}, rounds)
    difference = require_agreement("The arrows", chosen[True], chosen[False], tolerance=0)
    return compared(seconds) | {"steps": steps, "charts": charts, "difference": difference}
