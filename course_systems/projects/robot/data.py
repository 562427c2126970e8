"""The synthetic dances that the robot learns from, and is tested on."""

import functools
from typing import Any

import numpy as np

from course_lib import sized
from course_systems.pfm_hr.clips.clip import Clip
from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.data.corpus import studio_clips
from course_systems.projects.task import PUBLIC

studio_dance = functools.cache(studio.dance)


def dance_seeds(split: str, seed: int = PUBLIC) -> list[int]:
    """The seeds of a held-out split's 40 dances. A private seed draws 40 that are in no split."""
    count = sized(40, 2)
    if seed != PUBLIC:
        return np.random.default_rng(seed).integers(10_000, 2**31, count).tolist()
    first = {"validation": 1000, "test": 3000}[split]
    return list(range(first, first + count))


def dances(split: Any) -> list[Clip]:
    """Synthetic dances: 30 to train on, with some walks and squats; and 40 each to validate and to test on."""
    if split == "train":
        return studio_clips(split)
    return [studio_dance(seed) for seed in dance_seeds(split)]
