"""What the prior and the policies learn from: the course's clips, or a user's folder of any size."""

from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.data.corpus import corpus_clips, studio_clips
from course_systems.pfm_hr.data.skills import available_skills, skill_clip

__all__ = ["available_skills", "corpus_clips", "skill_clip", "studio", "studio_clips"]
