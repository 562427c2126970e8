"""How the two networks are scored."""

from course_systems.itgpt.metrics.placement import slot_f1

__all__ = ["slot_f1"]
