"""A folder's poses in one memory-mapped file, so that memory does not grow with the corpus.

Sixty million poses are 7 GB. The system reads the pages that a batch touches, and drops them as it needs to.
"""

import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from course_lib import settings
from course_lib.files import replacing
from course_lib.training.cache import Entry, cached_features, digest, locked
from course_systems.pfm_hr import g1
from course_systems.pfm_hr.clip_files.conventions import CSV_FPS
from course_systems.pfm_hr.clip_files.reading import read_clip
from course_systems.pfm_hr.data.folders import READER_VERSION, clip_paths, split_folder
from course_systems.pfm_hr.data.mirror import mirror_joints

STORE_VERSION = 1  # of the joined file: float32 rows of 29 angles, clip after clip, with no header
SAMPLE = 100_000  # poses that stand for a mapped corpus where all of it would be too much


@dataclass(frozen=True)
class MappedPoses:
    """Some clips of a store, end to end, and then their mirror images. It is indexed as a tensor (N, 29) is."""

    store: np.ndarray  # (all poses, 29)
    starts: np.ndarray  # (clips,): each clip's first row in the store
    ends: np.ndarray  # (clips,): the number of poses up to each clip's end
    mirror: bool = False

    def __len__(self) -> int:
        return int(self.ends[-1]) * (2 if self.mirror else 1)

    def __getitem__(self, indices: Tensor) -> Tensor:
        mirrored, places = np.divmod(indices.numpy(), self.ends[-1])
        clips = np.searchsorted(self.ends, places, side="right")
        poses = self.store[self.starts[clips] + places - np.where(clips > 0, self.ends[clips - 1], 0)]
        return torch.from_numpy(np.where(mirrored[:, None], mirror_joints(poses), poses)).float()


Poses = Tensor | MappedPoses


def in_memory(poses: Poses, most: int = SAMPLE) -> Tensor:
    """All of a tensor; or of mapped poses at most `most`, evenly spaced."""
    if isinstance(poses, Tensor):
        return poses
    count = min(most, len(poses))
    return poses[torch.arange(count) * len(poses) // count]


def chosen_clips(count: int, share: float) -> np.ndarray:
    """Which of `count` clips make up a share of them. A smaller share is part of every larger one."""
    return np.random.default_rng(0).permutation(count)[: max(1, round(share * count))]


def folder_poses(folder: Path, share: float = 1.0, mirror: bool = False) -> tuple[MappedPoses, MappedPoses]:
    """The training and validation poses of a user's folder, split as `folder_clips` splits it."""
    entries = pose_entries(folder)
    training, validation = (np.array(part) for part in split_folder(folder, range(len(entries))))
    lengths = np.array([len(entry.load()["joints"]) for entry in entries])
    store, starts = _joined(folder, entries, int(lengths.sum())), lengths.cumsum() - lengths
    training = training[chosen_clips(len(training), share)]
    return (
        MappedPoses(store, starts[training], lengths[training].cumsum(), mirror),
        MappedPoses(store, starts[validation], lengths[validation].cumsum()),
    )


def pose_entries(folder: Path) -> list[Entry]:
    """Each readable clip's joint angles (T, 29), as "joints"."""
    return cached_features("poses", READER_VERSION, _joint_angles, clip_paths(folder))


def _joint_angles(path: Path) -> dict[str, np.ndarray]:
    return {"joints": read_clip(path, CSV_FPS).joints.astype(np.float32)}


def _joined(folder: Path, entries: list[Entry], count: int) -> np.ndarray:
    """The entries' `count` poses (count, 29). They are copied a clip at a time, unless that has been done."""
    home, owner = settings.cache_folder() / "features" / "pose stores", digest(str(folder.resolve()))
    path = home / f"{owner}-{digest(STORE_VERSION, [entry.stamp for entry in entries])}.f32"
    with locked(home):
        if not (path.exists() and path.stat().st_size == count * len(g1.JOINTS) * 4):
            for outdated in home.glob(f"{owner}-*"):
                outdated.unlink()
            with replacing(path) as scratch, scratch.open("wb") as file:
                for entry in entries:
                    file.write(entry.load()["joints"].data)
        with path.open("rb") as stored:
            pages = mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ)
    if hasattr(mmap, "MADV_RANDOM"):  # Windows has none
        pages.madvise(mmap.MADV_RANDOM)  # or each pose would bring thousands of its neighbours from the disk
    return np.frombuffer(pages, np.float32).reshape(count, -1)
