"""A user's copy of DD100 or CoMPAS3D, as couples and music features. Each file is read once, and then cached."""

import os
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.motion.couples import Couple, Split
from course_lib.motion.skeleton import FPS
from course_lib.motion.smplx_files import read_smplx
from course_lib.music.audio import load_audio
from course_lib.music.features import music_features
from course_lib.music.spectrum import RATE
from course_lib.training import distributed
from course_lib.training.cache import cached_features
from course_systems.reactdance.data.layouts import Take, find_takes, with_validation

MOTION_VERSION, MUSIC_VERSION = 1, 1


class DuetFolder:
    """The readable takes of a folder in DD100's layout or CoMPAS3D's."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        found = {(take.leader, take.follower): take for take in find_takes(self.folder)}
        bodies = os.environ.get("COURSE_SMPLX", "")
        entries = cached_features("duets", MOTION_VERSION, _dancers, found, bodies=bodies)
        self.entries = {entry.files[0]: entry for entry in entries}
        self.takes = with_validation([take for take in found.values() if take.leader in self.entries])

    def couples(self, split: Split) -> list[Couple]:
        return [Couple(take.name, **self._dancers(take)) for take in self._takes(split)]

    def music(self, split: Split) -> list[Tensor | None]:
        """Each couple's features (frames, 54), or None where its sound is missing or cannot be read.

        They come from the audio. DD100's ready-made features are not the ones that the course computes.
        """
        takes = self._takes(split)
        entries = cached_features("duet music", MUSIC_VERSION, _music, [t.sound for t in takes if t.sound])
        heard = {entry.files[0]: torch.tensor(entry.load()["music"]) for entry in entries}
        if (silent := [take.name for take in takes if take.sound not in heard]) and distributed.rank() == 0:
            print(f"No music could be read for {', '.join(silent)}: danced in silence.", file=sys.stderr)
        return [heard.get(take.sound) if take.sound else None for take in takes]

    def _takes(self, split: Split) -> list[Take]:
        if takes := [take for take in self.takes if take.split == split]:
            return takes
        raise CourseError(
            f"{self.folder}: of its {len(self.takes)} readable takes, none is in the {split} split. Give more of "
            "DD100 (GENRE_001_001_00.npy beside _01.npy) or CoMPAS3D (TAKE_leader.npz beside TAKE_follower.npz)."
        )

    def _dancers(self, take: Take) -> dict:
        return {role: torch.tensor(joints) for role, joints in self.entries[take.leader].load().items()}


def _dancers(leader: Path, follower: Path, bodies: str) -> dict[str, np.ndarray]:
    dancers = {"leader": read_smplx(leader, bodies), "follower": read_smplx(follower, bodies)}
    frames = min(map(len, dancers.values()))
    if frames < FPS:
        raise CourseError(f"{leader}: the take lasts under a second. Get its files again.")
    return {role: joints[:frames].numpy() for role, joints in dancers.items()}


def _music(path: Path) -> dict[str, np.ndarray]:
    return {"music": music_features(load_audio(path, RATE), RATE)}
