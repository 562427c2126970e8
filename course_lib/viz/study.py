"""Pictures of the study: every run is drawn, so that the spread between seeds cannot hide."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from course_lib.viz.style import GREY, INK, SERIES, panels, show

Arms = Mapping[str, Mapping[str, Any]]  # a label, to an arm of the study's summary


def plot_seed_curves(arms: Arms, alt: str) -> None:
    """A panel for each arm after the first, with a curve for each seed. The first arm is behind, in grey."""
    (base_label, base), *others = arms.items()
    figure, grid = panels(len(others), width=3 * len(others), height=2.9, sharey=True, squeeze=False)
    for axes, (label, arm), colour in zip(grid[0], others, SERIES, strict=False):
        for name, shade, curves in ((base_label, GREY, base["curves"]), (label, colour, arm["curves"])):
            for index, curve in enumerate(curves):
                millions = np.array(curve["samples"]) / 1e6
                axes.plot(millions, curve["seconds"], color=shade, label=None if index else name)
        axes.set(xlabel="samples (millions)", xlim=(0, None), ylim=(0, 10.4))
        axes.legend(loc="upper left")
    grid[0, 0].set_ylabel("validation episodes' length (s)")
    show(figure, alt)


def plot_seed_dots(measures: Mapping[str, Mapping[str, Sequence[float]]], alt: str) -> None:
    """A panel for each measure, with a row for each method and a dot for each run. Infinity is a cross."""
    rows = len(next(iter(measures.values())))
    figure, grid = panels(len(measures), width=9, height=0.9 + 0.33 * rows, sharey=True, squeeze=False)
    for axes, (label, methods) in zip(grid[0], measures.items(), strict=True):
        finite = [value for values in methods.values() for value in values if np.isfinite(value)]
        beyond = 1.15 * max(finite, default=1)
        for row, values in enumerate(methods.values()):
            for value, shift in zip(values, np.linspace(-0.15, 0.15, len(values)), strict=True):
                look = ("o", SERIES[0] if row else GREY) if np.isfinite(value) else ("x", INK)
                axes.plot(min(value, beyond), row + shift, marker=look[0], color=look[1], markersize=5)
        axes.set(xlabel=label, yticks=range(rows), yticklabels=list(methods), ylim=(rows - 0.5, -0.5))
        axes.grid(axis="y", color="#EEEEEE")
    show(figure, alt)
