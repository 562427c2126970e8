"""Pictures of arrows: a stretch of a chart, and charts that scroll."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw

from course_lib.music.audio import encode_audio
from course_lib.settings import stored_viewers
from course_lib.viz.animations import show_animation
from course_lib.viz.style import INK, PALE, PINK, font, panels, show, show_html
from course_systems.itgpt.chart.playable import is_impossible
from course_systems.itgpt.chart.song import Chart, Song
from course_systems.itgpt.chart.timing import SLOTS, steady
from course_systems.itgpt.chart.tokens import RELEASE, tokens_to_rows
from course_systems.itgpt.features.spectrogram import RATE
from course_systems.itgpt.plots.page import ARROW_COLOURS, arrows_of, chart_page, chart_titles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ARROW = np.array([0 - 1j, 1 + 0.05j, 0.4 + 0.05j, 0.4 + 1j, -0.4 + 1j, -0.4 + 0.05j, -1 + 0.05j])  # y is down
TURNS = (-1j, -1, 1, 1j)  # from an up arrow to left, down, up and right


def _outline(panel: int, x: float, y: float, size: float) -> list[tuple[float, float]]:
    return [(x + corner.real, y + corner.imag) for corner in size * ARROW * TURNS[panel]]


def colour_legend(figure: "Figure", columns: int = 4) -> None:
    from matplotlib.patches import Patch

    names = ("on the beat", "eighth", "sixteenth", "other")
    patches = [Patch(color=colour, label=name) for colour, name in zip(ARROW_COLOURS, names, strict=True)]
    figure.legend(handles=patches, loc="outside lower center", ncols=columns, frameon=False)


def plot_charts(charts: Mapping[str, Chart], first: int, alt: str, beats: int = 8) -> None:
    """`beats` beats of each chart from beat `first`, with time running down the page."""
    width, height = 0.6 + 1.3 * len(charts), 1.2 + 0.45 * beats
    figure, grid = panels(len(charts), width=width, height=height, sharey=True, squeeze=False)
    for axes, (title, chart) in zip(grid[0], charts.items(), strict=True):
        for beat, panel, end, colour in arrows_of(replace(chart, timing=steady(60))):
            if end >= first - 0.3 and beat < first + beats:
                axes.fill_between(
                    [0.5 * panel - 0.09, 0.5 * panel + 0.09], beat, end, color=PALE, linewidth=0
                )
                corners = zip(*_outline(panel, 0.5 * panel, beat, 0.2), strict=True)
                axes.fill(*corners, color=ARROW_COLOURS[colour], edgecolor="white", linewidth=0.5, zorder=3)
        axes.set(title=title, xlim=(-0.3, 1.8), ylim=(first + beats - 0.25, first - 0.3), aspect="equal")
        axes.set_xticks(np.arange(4) / 2, list("LDUR"))
        axes.grid(axis="y", color="#EEEEEE")
    grid[0, 0].set_ylabel("beat")
    colour_legend(figure, 4 if len(charts) > 2 else 2)
    show(figure, alt)


def plot_strips(charts: Mapping[str, Chart], first: int, alt: str, beats: int = 12) -> None:
    """As `plot_charts`, but time runs to the right, and a band marks each step that cannot be played."""
    figure, rows = panels(1, len(charts), width=9, height=0.7 + 1.4 * len(charts), sharex=True, squeeze=False)
    for axes, (title, chart) in zip(rows[:, 0], charts.items(), strict=True):
        for beat, panel, end, colour in arrows_of(replace(chart, timing=steady(60))):
            axes.hlines(0.5 * panel, beat, end, PALE, linewidth=7)
            corners = zip(*_outline(panel, beat, 0.5 * panel, 0.22), strict=True)
            axes.fill(*corners, color=ARROW_COLOURS[colour], linewidth=0, zorder=3)
        steps, released = np.nonzero(tokens_to_rows(chart.tokens) == RELEASE)
        axes.plot(chart.ticks[steps] / SLOTS, 0.5 * released, "x", color=INK, markersize=9, zorder=4)
        for beat in chart.ticks[is_impossible(chart.tokens)] / SLOTS:
            axes.axvspan(beat - 0.23, beat + 0.23, color=PINK, alpha=0.4, linewidth=0)
        axes.set(xlim=(first - 0.25, first + beats - 0.25), ylim=(1.8, -0.3), aspect="equal", ylabel=title)
        axes.set_yticks(np.arange(4) / 2, list("LDUR"))
    rows[-1, 0].set_xlabel("beat (a cross releases a hold, and a pink step cannot be played)")
    show(figure, alt)


def play(song: Song, samples: np.ndarray, alt: str, names: Sequence[str] = ()) -> None:
    """The keyboard player of `course chart`, with `samples` (n,) at `RATE`. A stored notebook gets a silent loop.

    `names` say whose each chart is.
    """
    if not stored_viewers():
        show_html(chart_page(song, encode_audio(samples, RATE, "ogg"), "ogg", names), alt, "460", "520")
        return
    middle, arrows = float(np.median(song.charts[-1].seconds)), [arrows_of(chart) for chart in song.charts]
    titles = chart_titles(song, names)
    show_animation([scroll_frame(titles, arrows, middle + frame / 20) for frame in range(60)], 20, alt)


def scroll_frame(titles: list[str], arrows: list[Any], now: float, height: int = 280) -> Image.Image:
    """What a player sees at `now`: a column for each title, with its chart's `arrows_of`."""
    picture = Image.new("RGB", (420 * len(arrows), 840), "#171b27")  # too large, so that shrinking smooths it
    pen = ImageDraw.Draw(picture)
    for column, title in enumerate(titles):
        left, target = 420 * column + 75, 130 if title else 80
        pen.text((left + 135, 40), title, "white", font(min(36, 720 // max(len(title), 1))), "mm")
        for panel in range(4):
            pen.polygon(_outline(panel, left + 90 * panel, target, 37), "#262c3e", "#6b7590", 3)
        for start, panel, end, colour in arrows[column]:
            if end >= now and start < now + 1.5:
                x, top = left + 90 * panel, target + 600 * max(start - now, 0)
                pen.rectangle((x - 12, top, x + 12, target + 600 * (end - now)), "#6b7590")
                pen.polygon(_outline(panel, x, top, 37), ARROW_COLOURS[colour], "white", 3)
    return picture.resize((height // 2 * len(arrows), height), Image.Resampling.BOX)
