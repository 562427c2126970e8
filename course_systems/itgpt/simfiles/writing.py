"""Writing a song as `.sm` and `.ssc` text, which StepMania and ITGmania load."""

import math
import re
from typing import Any

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.chart.song import Chart, Song
from course_systems.itgpt.chart.timing import BAR, SLOTS, Events
from course_systems.itgpt.chart.tokens import tokens_to_rows
from course_systems.itgpt.simfiles.parser import simfile

CREDIT = "Machines That Dance"
SLOT_METERS = {"Beginner": 2, "Easy": 4, "Medium": 7, "Hard": 9, "Challenge": 20}  # the highest usual in each


def difficulty_names(meters: list[int]) -> list[str]:
    """The game's slot for each of `meters`, which rise. Of more than five, an even spread get the slots."""
    names, slots, slot = [], list(SLOT_METERS), -1
    if len(meters) > len(slots):
        chosen = dict(zip(np.linspace(0, len(meters) - 1, len(slots)).round(), slots, strict=True))
        return [chosen.get(index, "Edit") for index in range(len(meters))]
    for index, meter in enumerate(meters):
        usual = sum(meter > highest for highest in SLOT_METERS.values())
        slot = min(max(usual, slot + 1), 5 - len(meters[index:]))
        names.append(slots[slot])
    return names


@exercise
def note_text(chart: Chart) -> str:
    """A line of four digits for each row, with as few rows in each bar as its steps allow, and at least four.

    A bar's rows are evenly spaced, and every beat has one. A line with a comma stands between bars. The last bar is
    that of the last step, and no newline follows it.
    """
    bars = np.zeros((math.ceil(chart.beats / BAR), BAR * SLOTS), dtype=int)
    bars.ravel()[chart.ticks] = chart.tokens
    texts = []
    for bar in bars:
        spacing = math.gcd(SLOTS, *np.flatnonzero(bar).tolist())  # in ticks
        rows = tokens_to_rows(bar[::spacing]).tolist()
        texts.append("\n".join("".join(map(str, row)) for row in rows))
    return "\n,\n".join(texts)


def simfile_text(song: Song, suffix: str, made_by: str = "") -> str:
    """The text of a ".sm" or ".ssc" file. All the song's charts have one timing, without warps or fakes.

    `made_by` names the model in each chart's description. A chart does not know who wrote it, so the default is nobody.
    """
    file = simfile.SMSimfile.blank() if suffix == ".sm" else simfile.SSCSimfile.blank()
    timing = song.charts[0].timing
    file.title, file.artist, file.credit = _one_line(song.title), _one_line(song.artist), CREDIT
    file.music = song.music.name if song.music else ""
    file.offset, file.bpms = f"{timing.offset:.6f}", _event_text(timing.bpms)
    file.stops, file["DELAYS"] = _event_text(timing.stops), _event_text(timing.delays)
    file.samplestart, file.samplelength = f"{max(song.charts[-1].seconds[-1] / 3, 0):.3f}", "12.000"
    names = difficulty_names([chart.meter for chart in song.charts])
    for chart, name in zip(song.charts, names, strict=True):
        file.charts.append(chart_entry(chart, suffix, name, f"{_one_line(made_by) or 'Meter'} {chart.meter}"))
    return str(file)


def chart_entry(chart: Chart, suffix: str, difficulty: str, description: str) -> Any:
    """A chart as the `simfile` package holds it, for a ".sm" or an ".ssc" file."""
    entry = simfile.sm.SMChart.blank() if suffix == ".sm" else simfile.ssc.SSCChart.blank()
    entry.stepstype, entry.difficulty, entry.meter = "dance-single", difficulty, str(chart.meter)
    entry.description, entry.notes = description, f"\n{note_text(chart)}\n"
    return entry


def plain_name(name: str) -> str:
    """`name` without what a file system or a simfile's syntax would choke on."""
    return re.sub(r'[<>:;#"/\\|?*]', "_", _one_line(name)).strip(". ")[:60].rstrip(". ") or "song"


def _one_line(text: str) -> str:
    """`simfile` escapes the special characters. A line break cannot be escaped."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def _event_text(events: Events) -> str:
    return ",".join(f"{tick / SLOTS:.6f}={value:.6f}" for tick, value in events)
