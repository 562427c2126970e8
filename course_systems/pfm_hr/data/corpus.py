"""The corpus that the prior and the general policies learn from, and its fixed split."""

from typing import Literal

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import recorded
from course_systems.pfm_hr.clip_files.conventions import CSV_FPS
from course_systems.pfm_hr.clip_files.reading import read_clip
from course_systems.pfm_hr.clips import Clip
from course_systems.pfm_hr.data import studio

Split = Literal["train", "validation", "test"]


def split_of(index: int) -> Split:
    """Of every eight clips in name order, the first is for testing and the fifth for validation."""
    return "test" if index % 8 == 0 else "validation" if index % 8 == 4 else "train"


def corpus_clips(split: Split) -> list[Clip]:
    """The split's share of the 56 G1 Moves clips, or of the studio's if they cannot be had."""
    folder = recorded("g1")
    if folder is None:
        return studio_clips(split)
    paths = sorted(
        f.path for f in catalogue()["g1"].files if f.path.startswith("g1/moves/") and f.path.endswith(".csv")
    )
    return [read_clip(folder / path, CSV_FPS) for index, path in enumerate(paths) if split_of(index) == split]


def walk_clips(split: Split) -> list[Clip]:
    """The split's share of TWIST2's seven walks: one validates and one tests. None if they cannot be had."""
    if (folder := recorded("g1_walks")) is None:
        return []
    paths = [folder / file.path for file in catalogue()["g1_walks"].files if file.path.endswith(".pkl")]
    held_out = {"007": "validation", "008": "test"}
    return [read_clip(path) for path in paths if held_out.get(path.stem[-3:], "train") == split]


def studio_clips(split: Split) -> list[Clip]:
    """The split's share of 40 dances. Walks and squats of several sizes join the training share."""
    clips = [studio.dance(seed) for seed in range(40) if split_of(seed) == split]
    if split == "train":
        clips += [studio.walk(speed, period) for speed in (0.3, 0.5, 0.7) for period in (0.9, 1.1)]
        clips += [studio.squat(depth) for depth in (0.15, 0.25)]
    return clips
