"""Adding charts to a simfile. They go after its last byte, so all that the artist wrote stays as it is."""

import codecs
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.simfiles.parser import simfile
from course_systems.itgpt.simfiles.reading import Simfile
from course_systems.itgpt.simfiles.writing import SLOT_METERS, chart_entry

# What a chart of an .ssc may have of its own, and a new chart needs if it is to keep time with that one
OWN_TIMING = "MUSIC OFFSET BPMS STOPS DELAYS WARPS FAKES TIMESIGNATURES TICKCOUNTS SPEEDS SCROLLS DISPLAYBPM"
# The names that the games take for each slot, easiest first
SLOT_NAMES = (
    "beginner",
    "easy basic light",
    "medium another trick standard difficult",
    "hard ssr maniac heavy",
    "challenge smaniac expert oni",
)
BYTE_ORDERS = {codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}


def with_more_charts(file: Simfile, charts: Sequence[Chart], made_by: str) -> bytes:
    """The file's contents, and then `charts`, whose meters rise. Each has the timing of one of the file's own."""
    described = {(entry.description or "").strip() for entry in file.entries}
    texts = []
    for chart, slot in zip(charts, free_slots(file, [chart.meter for chart in charts]), strict=True):
        name = f"{made_by} {chart.meter}"  # the games tell one Edit from another by this
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        entry = chart_entry(chart, file.suffix, slot, next(one for one in names if one not in described))
        model = next(tags for own, tags in reversed(file.entry_of.items()) if own.timing == chart.timing)
        texts.append(_with_own_timing(entry, model) if file.suffix == ".ssc" else str(entry))

    # The blank line ends a comment or an escape, and a tag at the start of a line ends one that was left open.
    text = "".join(f"\n\n{text.strip()}" for text in texts) + "\n"
    encoding = BYTE_ORDERS.get(file.contents[:2], file.encoding)
    if "\r\n".encode(encoding) in file.contents:
        text = text.replace("\n", "\r\n")
    return file.contents + text.encode(encoding)


def free_slots(file: Simfile, meters: Sequence[int]) -> list[str]:
    """The game's slot for each of `meters`, which rise. A chart for which no slot is free, in order, is an Edit."""
    slots = list(SLOT_METERS)
    taken = {_slot(entry, file.suffix) for entry in file.entries}
    rated = [(_slot(entry, file.suffix), chart.meter) for chart, entry in file.entry_of.items()]

    @functools.cache
    def cost(slot: int | None, meter: int) -> float:
        if slot is None:
            return len(slots)
        out_of_order = any(other is not None and (slot - other) * (meter - its) < 0 for other, its in rated)
        usual = sum(meter > highest for highest in SLOT_METERS.values())
        return float("inf") if out_of_order else min(abs(slot - usual), len(slots) - 1)

    free = [slot for slot in range(len(slots)) if slot not in taken]
    ways = [
        dict(zip(chosen, places, strict=True))
        for count in range(len(free) + 1)
        for chosen in itertools.combinations(meters, count)
        for places in itertools.combinations(free, count)
    ]
    best = min(ways, key=lambda way: sum(cost(way.get(meter), meter) for meter in meters))
    return [slots[best[meter]] if meter in best else "Edit" for meter in meters]


def _slot(entry: Any, suffix: str) -> int | None:
    """The index of a chart's slot, or None for an Edit. In old .sm files a Challenge is a Hard that says so."""
    name, description = ((text or "").strip().lower() for text in (entry.difficulty, entry.description))
    if (suffix, name) == (".sm", "hard") and description in ("challenge", "smaniac"):
        name = description
    return next((slot for slot, names in enumerate(SLOT_NAMES) if name in names.split()), None)


def _with_own_timing(entry: simfile.ssc.SSCChart, model: Mapping[str, str]) -> str:
    entry.update({tag: value or "" for tag, value in model.items() if tag in OWN_TIMING.split()})
    return str(entry)
