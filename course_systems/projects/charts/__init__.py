"""The third project: a small ITGPT of one's own. Set in chapter 19b, which takes these names from here."""

from course_systems.itgpt.features.rhythm import GAP_EDGES, gap_buckets
from course_systems.itgpt.generate.sampling import sample_nucleus
from course_systems.itgpt.metrics.placement import slot_f1
from course_systems.projects.charts.data import songs, sound_of
from course_systems.projects.charts.task import PROJECT

__all__ = ["GAP_EDGES", "PROJECT", "gap_buckets", "sample_nucleus", "slot_f1", "songs", "sound_of"]
