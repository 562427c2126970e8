"""An artist's scale of meters, which may be far from that of the training charts."""

from collections.abc import Sequence

import numpy as np

from course_systems.itgpt.additions.consensus import usual_pace
from course_systems.itgpt.chart.song import Chart

METERS = range(1, 31)
WIDEST = 3.0  # no scale in use is further from the usual one than by this factor


def usual_meter(pace: float) -> int:
    """The meter that the training charts' authors would give to `pace` steps a second."""
    return min(METERS, key=lambda meter: abs(np.log(usual_pace(meter) / pace)))


def on_the_usual_scale(meter: int, chart: Chart) -> int:
    """What `meter` would be on the usual scale, for the artist who rated `chart`."""
    return usual_meter(chart.pace * usual_pace(meter) / usual_pace(chart.meter))


def is_rated(chart: Chart) -> bool:
    """Whether a chart's meter is on any scale. Editors leave it at 1, and some artists make a joke of it."""
    return 1 / WIDEST <= (usual_meter(chart.pace) + 1) / (chart.meter + 1) <= WIDEST


def by_meter(charts: Sequence[Chart]) -> list[Chart]:
    return sorted(charts, key=lambda chart: (chart.meter, len(chart.ticks)))
