"""Given the hardest chart of a held-out song, how close do we come to the artist's other charts?"""

from collections.abc import Sequence

import numpy as np

from course_lib.training.harness import Table
from course_systems.itgpt.additions.consensus import usual_pace
from course_systems.itgpt.chart.song import Chart, slot_grid
from course_systems.itgpt.chart.statistics import footwork
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.data.corpus import chart_songs, heard_takes
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.guided.charts import more_charts
from course_systems.itgpt.guided.inputs import Guides
from course_systems.itgpt.guided.model import Guide
from course_systems.itgpt.guided.rhythms import guide_logits
from course_systems.itgpt.metrics.placement import DIFFICULTIES, Placed, pooled_f1
from course_systems.itgpt.placement.model import Placement
from course_systems.itgpt.selection.model import Selection

Songs = Sequence[Sequence[Chart]]  # each song's charts, easiest first
STRENGTHS = np.array([192, 96, 48, 24, 12])  # a tick is the stronger, the more of these divide it


def thinned(hardest: Chart, count: int) -> np.ndarray:
    """The baseline: `count` of a chart's ticks, strong beats first, and among equals the earlier."""
    strength = (hardest.ticks[:, None] % STRENGTHS == 0).sum(axis=1)
    return np.sort(hardest.ticks[np.argsort(-strength, kind="stable")[:count]])


def from_the_hardest(model: Guide, songs: Songs) -> list[Placed]:
    """The network's probabilities for each chart but a song's hardest."""
    placed = []
    for *others, hardest in songs:
        beats = max(chart.beats for chart in (*others, hardest))
        for chart in others:
            chances = guide_logits(model, Guides(None, hardest), chart.meter, beats)[:, 0].sigmoid()
            placed.append(Placed(chances.view(-1, SLOTS).numpy(), slot_grid(chart.ticks, beats), chart.meter))
    return placed


def guided_scores(
    guide: Guide, placement: Placement, selection: Selection, takes: Sequence[Take] | None = None
) -> dict[str, Table]:
    """The tables for `course eval charts`: on `takes`, or else on the test songs without audio and with it."""
    tables = {}
    if takes is None:
        songs, takes = [(song.charts, None) for song in chart_songs("test")], heard_takes("test")
        tables["given the hardest"] = judge_guided(guide, placement, selection, songs)
    heard = [(take.charts, take.mel) for take in takes]
    return tables | {"given the hardest and audio": judge_guided(guide, placement, selection, heard)}


def guided_headline(tables: dict[str, Table]) -> Table:
    """Our F1 and the rule's, from each of `tables`."""
    return {
        name: {f"F1 {given}": table[name]["F1"] for given, table in tables.items() if table}
        for name in ("guided", "thinned")
    }


def judge_guided(
    guide: Guide,
    placement: Placement,
    selection: Selection,
    songs: Sequence[tuple[Sequence[Chart], np.ndarray | None]],
) -> Table:
    """The charts that `course chart` adds, beside two ways of thinning. Each song has a spectrogram or None."""
    humans, ours, by_meter, by_count = [], [], [], []
    for (*others, hardest), mel in songs:
        meters = sorted({chart.meter for chart in others})
        made = {one.meter: one for one in more_charts(guide, placement, selection, [hardest], meters, mel)}
        for chart in others:
            usual = len(hardest.ticks) * usual_pace(chart.meter) / usual_pace(hardest.meter)
            humans.append(chart)
            ours.append(made[chart.meter])
            by_meter.append(thinned(hardest, round(usual)))
            by_count.append(thinned(hardest, len(chart.ticks)))
    if not humans:
        return {}
    return {
        "guided": _scores([chart.ticks for chart in ours], humans) | footwork(ours),
        "thinned": _scores(by_meter, humans),
        "thinned to the artist's count": _scores(by_count, humans),
        "the artist's others": footwork(humans),
    }


def _scores(rhythms: list[np.ndarray], humans: list[Chart]) -> dict[str, float]:
    """F1 on the exact tick, pooled, with every step of both charts counted."""
    placed = []
    for ticks, human in zip(rhythms, humans, strict=True):
        beats = max(human.beats, ticks.max(initial=0) // SLOTS + 1)
        placed.append(Placed(slot_grid(ticks, beats), slot_grid(human.ticks, beats), human.meter))
    groups = {f"F1 {name}": [p for p in placed if p.meter in meters] for name, meters in DIFFICULTIES.items()}
    return {name: pooled_f1(group, 0.5) for name, group in ({"F1": placed} | groups).items() if group}
