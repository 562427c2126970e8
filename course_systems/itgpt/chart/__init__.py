"""A step chart in memory: its timing, its steps as tokens, and what two feet can do."""

from course_systems.itgpt.chart.playable import allowed_table, allowed_tokens, impossible_steps, is_impossible
from course_systems.itgpt.chart.song import GAMES, Chart, Song, slot_grid
from course_systems.itgpt.chart.statistics import footwork
from course_systems.itgpt.chart.timing import BAR, SLOTS, Timing, beats_within, steady
from course_systems.itgpt.chart.tokens import (
    HOLD,
    MIRRORED,
    MIRRORS,
    NONE,
    RELEASE,
    TAP,
    TOKENS,
    held_before,
    mirror_tokens,
    rows_to_tokens,
    tokens_to_rows,
)

__all__ = [
    "BAR",
    "GAMES",
    "HOLD",
    "MIRRORED",
    "MIRRORS",
    "NONE",
    "RELEASE",
    "SLOTS",
    "TAP",
    "TOKENS",
    "Chart",
    "Song",
    "Timing",
    "allowed_table",
    "allowed_tokens",
    "beats_within",
    "footwork",
    "held_before",
    "impossible_steps",
    "is_impossible",
    "mirror_tokens",
    "rows_to_tokens",
    "slot_grid",
    "steady",
    "tokens_to_rows",
]
