"""Selection, the second stage: which arrows each step has."""

from course_systems.itgpt.additions.accents import accent_bonus
from course_systems.itgpt.additions.repetition import count_votes, repetition_prior
from course_systems.itgpt.features.rhythm import GAP_EDGES, gap_buckets
from course_systems.itgpt.selection.inputs import Steps
from course_systems.itgpt.selection.model import AHEAD, Selection, load_selection
from course_systems.itgpt.selection.sizes import SelectionSizes
from course_systems.itgpt.selection.teacher_forcing import next_step_logits

__all__ = [
    "AHEAD",
    "GAP_EDGES",
    "Selection",
    "SelectionSizes",
    "Steps",
    "accent_bonus",
    "count_votes",
    "gap_buckets",
    "load_selection",
    "next_step_logits",
    "repetition_prior",
]
