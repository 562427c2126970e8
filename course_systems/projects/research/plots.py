"""A picture of how often intervals keep their promise."""

from collections.abc import Mapping

from course_lib.viz.plots import draw_bars
from course_lib.viz.style import INK, panels, show


def plot_coverage(coverage: Mapping[str, float], alt: str) -> None:
    """A bar for each kind of 95% interval, in per cent, and a line at 95. All but the last bar are grey."""
    figure, axes = panels(width=7, height=1.1 + 0.33 * len(coverage))
    draw_bars(axes, coverage, [f"{share:.0f}" for share in coverage.values()], baselines=len(coverage) - 1)
    axes.axvline(95, color=INK, linestyle="--")
    axes.text(95, 1.04, "the promise: 95%", ha="center", transform=axes.get_xaxis_transform())
    axes.set(xlabel="95% intervals that hold the truth (%)", xlim=(0, 100))
    show(figure, alt)
