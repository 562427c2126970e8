"""How placement fares with an artist whose meters are on another scale than the training charts'."""

from collections.abc import Sequence
from dataclasses import replace

from course_lib.training.harness import Table
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.metrics.placement import placed_by, placed_by_consensus, pooled_f1
from course_systems.itgpt.placement.model import Placement

SCALES = (0.7, 1.0, 1.4)


def judge_other_scales(model: Placement, takes: Sequence[Take]) -> Table:
    """F1 when each chart's meter is multiplied by each of SCALES. All are charted for feet, whatever their game."""
    table: Table = {}
    for name, place in {"consensus": placed_by_consensus, "one pass": placed_by}.items():
        table[name] = {
            f"meters times {scale:g}": pooled_f1(
                place(model, [rerated(t, scale) for t in takes]), model.threshold
            )
            for scale in SCALES
        }
    return table


def rerated(take: Take, scale: float) -> Take:
    charts = tuple(replace(chart, meter=min(round(scale * chart.meter), 20)) for chart in take.charts)
    return replace(take, charts=charts, game="dance")
