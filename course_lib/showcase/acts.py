"""An act is what the three systems start from: one song, and one leader who dances to it."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from course_lib.duet.footing import with_planted_feet
from course_lib.duet.generate import generate
from course_lib.duet.model import DuetModel
from course_lib.duet.soundtrack import soundtrack
from course_lib.motion import studio
from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import FPS, floored
from course_lib.music.features import music_features
from course_lib.music.studio import STUDIO_RATE, play_on_beats

RATE = STUDIO_RATE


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


def follower_for(model: DuetModel, act: Act, seed: int = 0) -> Tensor:
    """A generated follower (frames, 22, 3), with her feet steadied and on the floor."""
    return floored(with_planted_feet(generate(model, act.leader, music_features(act.samples, RATE), seed)))
