import pytest

from course_lib.viz.plots import draw_curves
from course_lib.viz.style import panels


@pytest.mark.parametrize(("x", "whole"), [(None, True), ([0.0, 0.5, 1.0], False)])
def test_a_count_is_ticked_at_whole_numbers(x, whole):
    _, axes = panels(width=7)
    draw_curves(axes, {"share": [1, 4, 2]}, "x", "y", x)
    assert all(tick.is_integer() for tick in axes.get_xticks()) == whole
