"""Finding the beat in audio. The paper takes it as given. `timing.find_timing` puts these parts together."""

from course_systems.itgpt.tempo.bpm import pulse_strength
from course_systems.itgpt.tempo.profile import PHASES, beat_profile
from course_systems.itgpt.tempo.pulse import find_pulse

__all__ = ["PHASES", "beat_profile", "find_pulse", "pulse_strength"]
