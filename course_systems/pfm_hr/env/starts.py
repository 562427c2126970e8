"""Where episodes start. `additions/starts.py` has two more ways, for skills that fail at one place."""

from typing import NamedTuple

import numpy as np

from course_systems.pfm_hr.clips import Reference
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

    def draw_frames(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Frames (count,). Every clip is as likely as any other, however long it is."""
        frames_by_clip = self.reference.starts
        clips = [frames_by_clip[index] for index in random.integers(len(frames_by_clip), size=count)]
        offsets = random.integers([len(frames) for frames in clips])
        return np.array([frames[offset] for frames, offset in zip(clips, offsets, strict=True)], dtype=int)

    def draw(self, count: int, random: np.random.Generator) -> Start:
        frames = self.draw_frames(count, random)
        return Start(self.reference.placed_at(frames), frames, frames.copy())

    def restart(self, before: State, step: Step, random: np.random.Generator) -> Start:
        """A start for each robot whose episode `step` ended. It is called at every step, with the state `before` it."""
        return self.draw(int(step.ended.sum()), random)

    def arrays(self) -> dict[str, np.ndarray]:
        """What it remembers, which a stopped run must keep."""
        return {}
