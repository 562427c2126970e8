"""A baseline: chapter 19's tempo finder, which fits one steady tempo by hand-made rules.

The commands use the library's learned tracker, through `timing.find_timing`. `course eval tempo` compares the two.
"""

from course_systems.itgpt.tempo.bpm import pulse_strength
from course_systems.itgpt.tempo.profile import PHASES, beat_profile
from course_systems.itgpt.tempo.pulse import find_pulse

__all__ = ["PHASES", "beat_profile", "find_pulse", "pulse_strength"]
