"""An act is what the three systems start from: one song, and one leader who dances to it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from course_lib.duet.footing import with_planted_feet
from course_lib.duet.generate import generate
from course_lib.duet.model import DuetModel
from course_lib.duet.soundtrack import soundtrack
from course_lib.errors import CourseError
from course_lib.motion import studio
from course_lib.motion.bvh_file import read_bvh
from course_lib.motion.couples import Couple
from course_lib.motion.importing import import_motion
from course_lib.motion.skeleton import FPS, floored
from course_lib.music.audio import load_audio
from course_lib.music.features import music_features
from course_lib.music.studio import STUDIO_RATE, play_on_beats

RATE = STUDIO_RATE
DEMO_LEADER, DEMO_SECONDS = 203, 20  # a studio leader of the test split, whose follower the robot can finish
SHORTEST = 11  # seconds: the capstone chooses ten


@dataclass(frozen=True, eq=False)
class Act:
    name: str
    leader: Tensor  # (frames, 22, 3)
    samples: np.ndarray  # (n,) mono, at RATE, starting with the first frame

    def excerpt(self, start: int, stop: int) -> "Act":
        """The frames from `start` up to `stop`, with their music."""
        heard = slice(start * RATE // FPS, stop * RATE // FPS)
        return replace(self, leader=self.leader[start:stop], samples=self.samples[heard])


def studio_act(seed: int, seconds: float) -> Act:
    """A synthetic leader, and synthetic salsa at his tempo."""
    beats = np.arange(0, seconds, 60 / studio.tempo(seed))
    song = play_on_beats(beats, seconds, seed)
    return Act(f"studio couple {seed}", studio.dance(seed, seconds)[0], song.samples)


def act_of(couple: Couple) -> Act:
    """A couple's leader. The recordings are silent, so the studio plays salsa on his steps."""
    return Act(couple.name, couple.leader, soundtrack(couple.leader).samples)


def own_act(leader: Path, song: Path) -> Act:
    """A user's BVH file and song, cut to the shorter of the two."""
    act = Act(leader.stem, import_motion(read_bvh(leader)).joints, load_audio(song, RATE))
    frames = min(len(act.leader), len(act.samples) * FPS // RATE)
    if frames < SHORTEST * FPS:
        short = leader if frames == len(act.leader) else song
        raise CourseError(f"{short}: lasts {frames / FPS:.1f} s. Give one of at least {SHORTEST} s.")
    return act.excerpt(0, frames)


def follower_for(model: DuetModel, act: Act, seed: int = 0) -> Tensor:
    """A generated follower (frames, 22, 3), with her feet steadied and on the floor."""
    return floored(with_planted_feet(generate(model, act.leader, music_features(act.samples, RATE), seed)))
