"""Where episodes start. `additions/starts.py` has two more ways, for skills that fail at one place."""

from typing import NamedTuple

import numpy as np

from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.devices.arrays import beside, candidates, copied
from course_systems.pfm_hr.env.step import Step
from course_systems.pfm_hr.robot import State


class Start(NamedTuple):
    """Where M robots begin."""

    state: State
    frames: np.ndarray  # (M,): the reference frames that they should be at
    first_frames: np.ndarray  # (M,): the frames from which their episodes' time is counted


class StartSampler:
    """Reference state initialisation: an episode starts in a random frame of the reference."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        # (C,) each: a clip's first frame, and the number of its frames that an episode can start in.
        self.first = beside([frames[0] for frames in reference.starts], reference.clip_of)
        self.lengths = beside([len(frames) for frames in reference.starts], reference.clip_of)

    def draw_frames(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Frames (count,). Every clip is as likely as any other, however long it is."""
        clips = random.integers(0, len(self.first), count)
        return self.first[clips] + random.integers(0, self.lengths[clips], count)

    def draw(self, count: int, random: np.random.Generator) -> Start:
        frames = self.draw_frames(count, random)
        return Start(self.reference.placed_at(frames), frames, copied(frames))

    def restart(self, before: State, step: Step, random: np.random.Generator) -> Start:
        """A start for each of the `candidates` of `step.ended`. Every step calls it, with the state `before`."""
        return self.draw(len(candidates(step.ended)), random)

    def arrays(self) -> dict[str, np.ndarray]:
        """What it remembers, which a stopped run must keep."""
        return {}
