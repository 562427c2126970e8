"""The study: does a pose prior help ADD to learn?"""

from course_systems.pfm_hr.ablation.protocol import PRESETS, Protocol
from course_systems.pfm_hr.ablation.run import run_study
from course_systems.pfm_hr.ablation.summary import summarise, table

__all__ = ["PRESETS", "Protocol", "run_study", "summarise", "table"]
