"""From a drum or key chart in seconds to a dance chart's ticks.

Those games are played with the hands, so they say when to hit and how strongly, and not with which foot. We keep
just that: a hit is a tap on the left panel, an accent or a chord adds one on the right, and a long note starts a hold.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import BAR, SLOTS, steady

FEWEST = 16  # hits in a chart that is worth learning from


class Played(NamedTuple):
    """One chart, in the audio's seconds."""

    seconds: np.ndarray  # (hits,)
    tokens: np.ndarray  # (hits,)
    bars: np.ndarray  # (bars,): when each starts
    tempos: np.ndarray  # (bars,)


def meter_by_pace(seconds: np.ndarray) -> int:
    """Other games' levels are not meters, so we invert Club Fantastic's line: 0.535 * meter - 0.19 steps a second."""
    return int(np.clip(round((len(seconds) / np.ptp(seconds) + 0.19) / 0.535), 1, 20))


def on_one_grid(played: list[Played]) -> tuple[Chart, ...]:
    """Charts on the song's main tempo, with beat 0 where most of its bars start.

    Authors halve a tempo or cut a bar short to make the screen do tricks, while the music goes steadily on.
    """
    played = [one for one in played if len(one.seconds) >= FEWEST]
    if not played:
        raise ValueError(f"it has no chart of {FEWEST} hits or more")
    bpm = Counter(np.concatenate([one.tempos for one in played])).most_common(1)[0][0]
    bars, bar = np.concatenate([one.bars for one in played]), BAR * 60 / bpm
    agreeing = (np.abs((bars[:, None] - bars[::7] + bar / 2) % bar - bar / 2) < 0.002).sum(axis=0)
    first = min(0.0, *(one.seconds.min() for one in played))
    offset = (first + 0.002 - bars[::7][agreeing.argmax()]) % bar - first - 0.002
    charts = []
    for one in played:
        ticks, kept = np.unique(
            np.round((one.seconds + offset) * bpm / 60 * SLOTS).astype(int), return_index=True
        )
        charts.append(
            Chart(ticks, one.tokens[kept], meter_by_pace(one.seconds), steady(float(bpm), float(offset)))
        )
    return tuple(sorted(charts, key=lambda chart: len(chart.ticks)))
