"""From a song to charts: placement gives the rhythms, and selection their arrows."""

from course_systems.itgpt.additions.step_kinds import JUMPS, KINDS
from course_systems.itgpt.generate.arrows import choose_arrows
from course_systems.itgpt.generate.charts import make_charts
from course_systems.itgpt.generate.rhythms import CLOSEST, pick_steps, place_steps, slot_probabilities
from course_systems.itgpt.generate.sampling import of_one_kind, sample_nucleus

__all__ = [
    "CLOSEST",
    "JUMPS",
    "KINDS",
    "choose_arrows",
    "make_charts",
    "of_one_kind",
    "pick_steps",
    "place_steps",
    "sample_nucleus",
    "slot_probabilities",
]
