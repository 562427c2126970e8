"""The chapters' other figures: rhythms, spectrograms and the map of the system."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from course_lib.viz.diagrams import diagram
from course_lib.viz.plots import numbers
from course_lib.viz.style import GREEN, GREY, INK, PALE, SERIES, panels, show
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.features.frames import FRAMES, LEAD
from course_systems.itgpt.features.spectrogram import BANDS, FPS, RATE, WINDOWS
from course_systems.itgpt.plots.arrows import colour_legend
from course_systems.itgpt.plots.page import ARROW_COLOURS


def plot_grids(grids: Mapping[str, Any], first: int, alt: str, beats: int = 16) -> None:
    """Grids (beats, 48) of steps or probabilities, one above another, as a stem at each slot."""
    figure, rows = panels(1, len(grids), height=1.1 + 0.5 * len(grids), sharex=True, squeeze=False)
    for axes, (title, grid) in zip(rows[:, 0], grids.items(), strict=True):
        heights = numbers(grid)[first : first + beats].ravel().astype(float)
        colours = [ARROW_COLOURS[sum(slot % gap > 0 for gap in (48, 24, 12))] for slot in range(len(heights))]
        axes.vlines(first + np.arange(len(heights)) / SLOTS, 0, heights, colours, linewidth=3)
        axes.set(ylim=(0, 1.05), yticks=[0, 1])
        axes.set_ylabel(title, rotation=0, ha="right", va="center")
    rows[-1, 0].set_xlabel("beat")
    colour_legend(figure)
    show(figure, alt)


def plot_steps_on_audio(
    mel: np.ndarray, seconds: np.ndarray, start: float, alt: str, length: float = 1.5
) -> None:
    """The short window's spectrogram from `start`, with a line at each of `seconds`."""
    first, end = round(start * FPS), round((start + length) * FPS)
    figure, axes = panels(height=2.6)
    edges = ((first - 0.5) / FPS, (end - 0.5) / FPS)
    axes.imshow(mel[first:end, :, 0].T.astype(float), origin="lower", aspect="auto", extent=(*edges, 0, 80))
    axes.vlines(seconds, 0, 80, "white", linewidth=1.2)
    axes.plot(seconds, np.full(len(seconds), 83), "v", color=INK)
    axes.set(xlim=edges, ylim=(0, 86), xlabel="seconds", ylabel="mel band")
    show(figure, alt)


def plot_paces(charts: Sequence[Chart], alt: str) -> None:
    """Each chart as a dot: its meter against its steps a beat, and against its steps a second."""
    figure, grid = panels(2, sharey=True)
    paces = {
        "steps a beat": [SLOTS * len(chart.ticks) / np.ptp(chart.ticks) for chart in charts],
        "steps a second": [len(chart.ticks) / np.ptp(chart.seconds) for chart in charts],
    }
    meters = [chart.meter for chart in charts]
    for axes, (label, pace) in zip(grid, paces.items(), strict=True):
        axes.scatter(pace, meters, s=14, alpha=0.7)
        axes.set(xlabel=label, title=f"correlation {np.corrcoef(pace, meters)[0, 1]:.2f}")
    grid[0].set_ylabel("meter")
    show(figure, alt)


def plot_seeds(
    methods: Mapping[str, Any], x: Any, xlabel: str, ylabel: str, alt: str, dashed: str = ""
) -> None:
    """A line for each row of each method's (seeds, len(x)), in the method's colour. "real ..." is wide and grey.

    The method named `dashed` lets the lines under it show through.
    """
    figure, axes = panels(width=7, height=3.4)
    for (name, runs), colour in zip(methods.items(), SERIES, strict=False):
        look = {"color": GREY, "linewidth": 3, "alpha": 0.6} if name.startswith("real") else {"color": colour}
        first, *_ = axes.plot(numbers(x), numbers(runs).T, "--" if name == dashed else "-", **look)
        first.set_label(name)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    figure.legend(loc="outside upper center", ncols=len(methods))
    show(figure, alt)


def plot_quantised(vectors: Any, stages: Mapping[str, Any], alt: str) -> None:
    """A panel for each of `stages`, which are `vectors` (N, 2) as a quantiser has described them so far."""
    figure, grid = panels(len(stages), width=9, sharex=True, sharey=True)
    for axes, (title, described) in zip(grid, stages.items(), strict=True):
        points = np.unique(numbers(described).round(4), axis=0)
        axes.scatter(*numbers(vectors).T, s=5, color=PALE)
        axes.scatter(*points.T, s=150 / len(points) ** 0.5, color=GREEN, linewidths=0)
        axes.set(title=title, xlabel="component 1")
    grid[0].set_ylabel("component 2")
    show(figure, alt)


def plot_beats(frames: np.ndarray, alt: str) -> None:
    """Beats (T, 32, 80, 3) side by side, with a row of pictures for each of the three windows."""
    figure, rows = panels(1, 3, width=9, height=3.5, sharex=True)
    picture, start = frames.reshape(-1, *frames.shape[2:]).astype(float), -(LEAD + 0.5) / FRAMES
    for index, axes in enumerate(rows):
        extent = (start, start + len(frames), 0, BANDS)
        axes.imshow(picture[..., index].T, origin="lower", aspect="auto", extent=extent, vmin=-2, vmax=2.5)
        axes.vlines(start + np.arange(1, len(frames)), 0, BANDS, "white", linewidth=1.5)
        axes.set(ylabel="mel band", yticks=[0, BANDS // 2])
        axes.text(1.01, 0.4, f"{1000 * WINDOWS[index] / RATE:.0f} ms\nwindow", transform=axes.transAxes)
    rows[-1].set(xlabel="beat", xticks=range(len(frames)))
    show(figure, alt)


def itgpt_map(*lit: str) -> None:
    """The whole of ITGPT, with the named parts lit."""
    boxes = {
        "audio": (0, 0.9),
        "tempo\nand offset": (0.9, 0.9),
        "placement\nwhen to step": (2, 0.9),
        "selection\nwhich arrows": (3.15, 0.9),
        "simfile": (4.2, 0.9),
        "meter": (2, 0),
        "diagnostic\n(in training)": (2, 1.9),
    }
    arrows = [
        ("audio", "tempo", "placement", "selection", "simfile"),
        ("meter", "placement"),
        ("diagnostic", "placement"),
    ]
    alt = "ITGPT: from audio come a tempo and offset, then the times of steps, then their arrows, then a simfile."
    diagram(boxes, arrows, f"{alt} Lit: {', '.join(lit)}.", lit)
