"""What the paper's method is compared with. None of it is part of PFM-HR."""

from course_systems.pfm_hr.baselines.fm_recon import denoising_error, score_poses
from course_systems.pfm_hr.baselines.pdf_hr import (
    DistanceField,
    distance_bonus,
    load_distance_field,
    nearest_distance,
)

__all__ = [
    "DistanceField",
    "denoising_error",
    "distance_bonus",
    "load_distance_field",
    "nearest_distance",
    "score_poses",
]
