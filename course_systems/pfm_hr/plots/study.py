"""Pictures of the study. Every run is drawn, so that the spread between seeds cannot hide."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from course_lib.viz.style import GREY, INK, SERIES, panels, show
from course_systems.pfm_hr.plots.curves import MEASURES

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
        axes.set(xlabel="samples (millions)", xlim=(0, None), ylim=(0, 1.04 * arm.get("longest", 10)))
        axes.legend(loc="upper left")
    grid[0, 0].set_ylabel("validation episodes' length (s)")
    show(figure, alt)


def plot_seed_bands(skills: Mapping[str, Arms], alt: str) -> None:
    """A column for each skill. Each arm's mean over seeds is a line, in its 95% interval; the first is grey."""
    figure, grid = panels(len(skills), rows=2, width=3 * len(skills), height=5, sharex="col", squeeze=False)
    for column, (skill, arms) in zip(grid.T, skills.items(), strict=True):
        for (label, arm), colour in zip(arms.items(), (GREY, *SERIES), strict=False):
            millions = np.array(arm["curves"][0]["samples"]) / 1e6
            for axes, name, most in zip(column, ("seconds", "success"), (arm["longest"], 1), strict=True):
                band = arm["intervals"][name]
                axes.plot(millions, band["mean"], color=colour, label=label)
                if band["low"]:  # one seed gives no interval
                    axes.fill_between(millions, band["low"], band["high"], color=colour, alpha=0.18, lw=0)
                axes.set(xlim=(0, millions[-1]), ylim=(-0.03 * most, 1.03 * most))
        column[0].set_title(skill)
        column[1].set_xlabel("samples (millions)")
    grid[0, 0].set_ylabel(MEASURES["seconds"])
    grid[1, 0].set_ylabel(MEASURES["success"])
    grid[0, 0].legend(loc="lower right")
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
