"""The clips that the course trains and tests on: the named skills, and the corpus with its fixed split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_lib.humanoid import g1, studio
from course_lib.humanoid.clip_files import SUFFIXES, read_clip
from course_lib.humanoid.clips import Clip, at_control_rate
from course_lib.training.cache import cached_features

Split = Literal["train", "validation", "test"]
T = TypeVar("T")

READER_VERSION = 1  # of cached clips and poses; raise it when `read_clip` would give other values
RECORDED_SKILLS = ("walk", "run", "spinkick", "cartwheel", "dance")
SKILLS = (*RECORDED_SKILLS, *studio.SKILLS)
DANCE, DANCE_START = "J_Dance2_Salsa", 10.0  # the G1 Moves clip, and the second at which the skill begins


def skill_clip(name: str) -> Clip:
    """One of SKILLS. A policy is tied to its clip, so a recorded skill has no studio stand-in."""
    if name not in SKILLS:
        raise CourseError(f"There is no skill called {name!r}. Choose from: {', '.join(SKILLS)}.")
    if name in studio.SKILLS:
        return studio.SKILLS[name]()
    folder = recorded("g1")
    if folder is None:
        raise CourseError(
            f"The skill {name!r} is a recording, and it is not on this computer. "
            f"Run `course data fetch g1`, or choose from: {', '.join(studio.SKILLS)}."
        )
    if name == "dance":
        return replace(
            at_control_rate(read_clip(folder / f"g1/moves/{DANCE}.csv"), 10.0, DANCE_START), name=name
        )
    return replace(read_clip(folder / f"g1/skills/g1_{name}.pkl"), name=name)


def skill_of(policy: str) -> str:
    """The skill that a shipped policy performs. One trained with ADD has "_add" after the skill's name."""
    return policy.removesuffix("_add")


def available_skills() -> tuple[str, ...]:
    return SKILLS if recorded("g1") else tuple(studio.SKILLS)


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
    return [read_clip(folder / path) for index, path in enumerate(paths) if split_of(index) == split]


def studio_clips(split: Split) -> list[Clip]:
    """The split's share of 40 dances. Walks and squats of several sizes join the training share."""
    clips = [studio.dance(seed) for seed in range(40) if split_of(seed) == split]
    if split == "train":
        clips += [studio.walk(speed, period) for speed in (0.3, 0.5, 0.7) for period in (0.9, 1.1)]
        clips += [studio.squat(depth) for depth in (0.15, 0.25)]
    return clips


def clip_files(folder: Path) -> list[Path]:
    """The clips under `folder`, at any depth, in name order.

    BONES-SEED and LAFAN1 keep other skeletons beside a folder called g1, so if there is one, only it is read.
    BONES-SEED's mirror images, NAME_M.csv, are left out: they would put one motion in both splits.
    """
    if not folder.is_dir():
        raise CourseError(f"{folder}: there is no such folder. Give one that holds G1 clips.")
    root = folder / "g1" if (folder / "g1").is_dir() else folder
    paths = {path for path in root.rglob("[!.]*") if path.suffix.lower() in SUFFIXES}
    return sorted(paths - {path.with_stem(f"{path.stem}_M") for path in paths})


def split_folder(folder: Path, clips: Sequence[T]) -> tuple[list[T], list[T]]:
    """A folder's readable clips, as (training, validation): every eighth validates."""
    if len(clips) < 2:
        raise CourseError(
            f"{folder}: found {len(clips)} G1 clips, where training and validation need one each. "
            "Give a folder of .csv or .pkl clips."
        )
    return [clip for index, clip in enumerate(clips) if index % 8], list(clips[::8])


def read_clips(paths: Sequence[Path], fps: float | None = None) -> list[Clip]:
    """Users' clips, by way of the cache. A bad file is named and skipped."""
    entries = cached_features("clips", READER_VERSION, _clip_fields, paths, fps=fps)
    return [
        Clip(**fields | {"qpos": fields["qpos"].copy()}) for fields in (entry.load() for entry in entries)
    ]


def _clip_fields(path: Path, fps: float | None) -> dict[str, Any]:
    return vars(read_clip(path, fps))


def folder_clips(folder: Path, fps: float | None = None) -> tuple[list[Clip], list[Clip]]:
    """A user's clips, as (training, validation)."""
    return split_folder(folder, read_clips(clip_files(folder), fps))


def mirror_joints(joints: np.ndarray) -> np.ndarray:
    """Joint angles (..., 29) as seen in a mirror: the sides swap, and turns about x and z change sign."""
    swapped = [
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
        for name in g1.JOINTS
    ]
    signs = [1 if link.axis == "y" else -1 for link in g1.LINKS]
    return joints[..., [g1.JOINTS.index(name) for name in swapped]] * signs
