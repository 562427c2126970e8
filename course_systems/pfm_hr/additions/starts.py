"""Two ways to start episodes where the robot needs practice, which a leap cannot be learned without at our size."""

import numpy as np

from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.env.starts import Start, StartSampler
from course_systems.pfm_hr.env.step import Step
from course_systems.pfm_hr.robot import CONTROL_HZ, State

BLAMED = np.arange(5, CONTROL_HZ + 1)  # frames before a failure: from too late to recover, back to a second
FORGETTING = 0.999  # of the failure counts, at each step
MEMORY = 3 * CONTROL_HZ  # frames of each robot's path that are kept for a retry


class AdaptiveSampler(StartSampler):
    """Adaptive start sampling: a `share` of the episodes start shortly before a place where robots have failed."""

    def __init__(self, reference: Reference, share: float) -> None:
        super().__init__(reference)
        self.share = share
        self.failures = np.zeros(len(reference.states))  # (F,): a fading count of failures after each frame

    def count_failures(self, frames: np.ndarray) -> None:
        """Blame the frames from a second before each of `frames` (N,) until it was too late to recover."""
        self.failures *= FORGETTING
        for frame in frames:
            clip = self.reference.clip_of[frame]
            starts = self.reference.starts[clip]  # the clip's own frames
            blamed = frame - starts[0] - BLAMED
            blamed = blamed % len(starts) if self.reference.clips[clip].cyclic else blamed.clip(min=0)
            self.failures[starts[blamed]] += 1

    def draw_frames(self, count: int, random: np.random.Generator) -> np.ndarray:
        anywhere = super().draw_frames(count, random)
        blamed = np.flatnonzero(self.failures)
        if not (count and len(blamed)):
            return anywhere
        hard = random.choice(blamed, count, p=self.failures[blamed] / self.failures[blamed].sum())
        return np.where(random.random(count) < self.share, hard, anywhere)

    def restart(self, before: State, step: Step, random: np.random.Generator) -> Start:
        self.count_failures(step.frames[step.failed])
        return super().restart(before, step, random)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"failures": self.failures}


class RetrySampler(StartSampler):
    """A `share` of the robots that fail go back about a second along their own path. `others` starts the rest.

    A start on the reference is perfect, but a robot reaches a hard place with all the drift of its run-up.
    Going back lets it practise from there, without paying for the run-up again.
    """

    def __init__(self, others: StartSampler, count: int, share: float) -> None:
        super().__init__(others.reference)
        self.others, self.share = others, share
        # A frame's number, and the robot's pose and velocity there, in the slot frame % MEMORY.
        self.trail = np.zeros((count, MEMORY, 1 + 36 + 35))

    def restart(self, before: State, step: Step, random: np.random.Generator) -> Start:
        robots, frames_before = np.arange(len(before)), step.frames - 1
        self.trail[robots, frames_before % MEMORY] = np.column_stack(
            [frames_before, before.qpos, before.qvel]
        )
        start = self.others.restart(before, step, random)

        first_frames = step.frames - step.age
        back = step.frames - random.integers(10, 41, len(robots))
        frames, qpos, qvel = np.split(self.trail[robots, back % MEMORY], [1, 37], axis=1)
        was_there = (back > first_frames) & (frames[:, 0] == back)  # in this episode, and not too long ago
        retry = step.failed & was_there & (random.random(len(robots)) < self.share)
        if retry.any():
            rows = retry[step.ended]  # `start` has a row for each robot whose episode ended
            start.state[rows] = State.of(qpos[retry], qvel[retry])
            start.frames[rows], start.first_frames[rows] = back[retry], first_frames[retry]
        return start

    def arrays(self) -> dict[str, np.ndarray]:
        return {"trail": self.trail} | self.others.arrays()


def start_sampler(reference: Reference, count: int, hard_starts: float, retries: float) -> StartSampler:
    """For `count` robots, with these shares of adaptive starts and of retries."""
    sampler = AdaptiveSampler(reference, hard_starts) if hard_starts else StartSampler(reference)
    return RetrySampler(sampler, count, retries) if retries else sampler
