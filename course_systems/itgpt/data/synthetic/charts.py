"""Charts made up by rule, which stand in when the human ones cannot be had."""

import numpy as np

from course_systems.itgpt.chart.song import Chart, Song
from course_systems.itgpt.chart.timing import BAR, SLOTS, steady
from course_systems.itgpt.chart.tokens import HOLD, RELEASE, TAP

METERS = (2, 4, 6, 9, 11)

# How readily each sixteenth of a bar takes a step: the meter from which it usually does.
USUAL_METERS = np.array([0, 14, 9, 14, 3, 14, 8, 13, 1.5, 14, 8, 13, 3.5, 13, 7, 12])


def studio_charts(seed: int, bars: int = 48) -> Song:
    """Five synthetic charts of one imaginary song. Phrases repeat, and a harder chart adds to an easier one."""
    rng = np.random.default_rng(seed)
    timing = steady(round(rng.uniform(115, 175), 3), -0.5)
    phrases = [np.tile(USUAL_METERS + rng.normal(0, 2, (2, 16)), (2, 1)) + rng.normal(0, 1) for _ in range(3)]
    needed = np.concatenate([phrases[rng.integers(3)] for _ in range(bars // 4)]).ravel()
    rhythms = [(np.flatnonzero(needed < meter) + 4 * BAR) * (SLOTS // 4) for meter in METERS]
    charts = [Chart(t, _footwork(t, rng), meter, timing) for t, meter in zip(rhythms, METERS, strict=True)]
    return Song(f"Studio {seed}", "The studio band", tuple(charts))


def _footwork(ticks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tokens for `ticks`: the feet take turns, with a jump or a hold now and then where there is time."""
    tokens: list[int] = []
    foot, panel, holding = 0, 3, False
    for gap in np.diff(ticks, append=ticks[-1]):
        if holding:
            tokens.append(RELEASE * 4**panel)
            holding = False
        elif gap >= SLOTS and rng.random() < 0.08:
            tokens.append(TAP + TAP * 4**3)
        else:
            panel = int(rng.choice([other for other in (3 * foot, 3 * foot, 1, 2) if other != panel]))
            foot, holding = 1 - foot, bool(gap >= SLOTS and rng.random() < 0.12)
            tokens.append((HOLD if holding else TAP) * 4**panel)
    return np.array(tokens)
