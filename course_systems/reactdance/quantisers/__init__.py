"""Turning a latent into codes: FSQ, then hierarchical FSQ with progressive masking."""

from course_systems.reactdance.quantisers.fsq import (
    FSQ,
    Quantised,
    bound,
    codes_to_indices,
    fsq,
    round_straight_through,
)
from course_systems.reactdance.quantisers.hfsq import HFSQ, projected_cascade
from course_systems.reactdance.quantisers.masking import mask_code, mask_stages

__all__ = [
    "FSQ",
    "HFSQ",
    "Quantised",
    "bound",
    "codes_to_indices",
    "fsq",
    "mask_code",
    "mask_stages",
    "projected_cascade",
    "round_straight_through",
]
