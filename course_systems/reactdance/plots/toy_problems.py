"""Pictures for the toy problems that introduce diffusion and guidance."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from course_lib.viz.plots import numbers
from course_lib.viz.style import FOLLOWER, LEADER, panels, show


def plot_passes(cases: Mapping[str, Tensor], alt: str) -> None:
    """Paths past a leader, seen from above: for each title, the sideways offsets (paths, steps) in metres."""
    figure, grid = panels(len(cases), width=min(9, 3.2 * len(cases)), height=2.5, squeeze=False, sharey=True)
    for axes, (title, offsets) in zip(grid[0], cases.items(), strict=True):
        along = np.linspace(-1.5, 1.5, offsets.shape[1])
        width, opacity = (1.5, 0.9) if len(offsets) <= 10 else (1, 0.35)
        axes.plot(along, numbers(offsets).T, color=FOLLOWER, linewidth=width, alpha=opacity)
        axes.plot(0, 0, "o", color=LEADER, markersize=13)
        axes.set(title=title, xlabel="along (m)", ylim=(-1.6, 1.6))
    grid[0, 0].set_ylabel("sideways (m)")
    show(figure, alt)


def plot_histograms(samples: Mapping[str, Tensor], xlabel: str, alt: str) -> None:
    """The outline of each sample's (N,) distribution."""
    figure, axes = panels(width=7)
    bins = np.histogram_bin_edges(np.concatenate([numbers(values) for values in samples.values()]), 70)
    for label, values in samples.items():
        axes.hist(numbers(values), bins, density=True, histtype="step", linewidth=1.6, label=label)
    axes.set(xlabel=xlabel, ylabel="density")
    axes.legend()
    show(figure, alt)
