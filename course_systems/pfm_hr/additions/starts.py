"""Two ways to start episodes where the robot needs practice, which a leap cannot be learned without at our size."""

from collections.abc import Callable

import numpy as np

from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.devices.arrays import add_at, beside, candidates, constant, namespace, put
from course_systems.pfm_hr.env.starts import Start, StartSampler
from course_systems.pfm_hr.env.step import Step
from course_systems.pfm_hr.robot import CONTROL_HZ, State

BLAMED = np.arange(5, CONTROL_HZ + 1)  # frames before a failure: from too late to recover, back to a second
FORGETTING = 0.999  # of the failure counts, at each step
MEMORY = 3 * CONTROL_HZ  # frames of each robot's path that are kept for a retry

StateOf = Callable[[np.ndarray, np.ndarray], State]  # such as a simulator's `state_of`


class AdaptiveSampler(StartSampler):
    """Adaptive start sampling: a `share` of the episodes start shortly before a place where robots have failed."""

    def __init__(self, reference: Reference, share: float) -> None:
        super().__init__(reference)
        self.share = share
        self.cyclic = beside([clip.cyclic for clip in reference.clips], reference.clip_of)  # (C,)
        # (F,): a fading count of failures after each frame.
        self.failures = beside(np.zeros(len(reference.states)), reference.clip_of)

    def count_failures(self, frames: np.ndarray, failed: np.ndarray) -> None:
        """For robots at `frames` (N,) that `failed` (N,), blame from a second before until it was too late."""
        self.failures *= FORGETTING
        clips = self.reference.clip_of[frames[:, None]]
        blamed = frames[:, None] - self.first[clips] - constant(BLAMED, frames)  # (N, 26), within the clip
        blamed = namespace(frames).where(self.cyclic[clips], blamed % self.lengths[clips], blamed.clip(min=0))
        add_at(self.failures, self.first[clips] + blamed, failed[:, None] & ~is_repeat(blamed))

    def draw_frames(self, count: int, random: np.random.Generator) -> np.ndarray:
        anywhere = super().draw_frames(count, random)
        blamed = candidates(self.failures > 0)
        if not (count and len(blamed)):
            return anywhere
        failures = self.failures[blamed]
        hard = random.choice(blamed, count, p=failures / failures.sum())
        return namespace(hard).where((random.random(count) < self.share) & failures.any(), hard, anywhere)

    def restart(self, before: State, step: Step, random: np.random.Generator) -> Start:
        rows = candidates(step.failed)
        self.count_failures(step.frames[rows], step.failed[rows])
        return super().restart(before, step, random)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"failures": self.failures}


def is_repeat(rows: np.ndarray) -> np.ndarray:
    """Which entries of `rows` (N, K) equal an earlier one in their row."""
    return namespace(rows).tril(rows[:, :, None] == rows[:, None, :], -1).any(axis=2)


class RetrySampler(StartSampler):
    """A `share` of the robots that fail go back about a second along their own path. `others` starts the rest.

    A start on the reference is perfect, but a robot reaches a hard place with all the drift of its run-up.
    Going back lets it practise from there, without paying for the run-up again.
    """

    def __init__(self, others: StartSampler, count: int, share: float, state_of: StateOf = State.of) -> None:
        super().__init__(others.reference)
        self.others, self.share, self.state_of = others, share, state_of
        # A frame's number, and the robot's pose and velocity there, in the slot frame % MEMORY.
        self.trail = beside(np.zeros((count, MEMORY, 1 + 36 + 35)), self.first)

    def restart(self, before: State, step: Step, random: np.random.Generator) -> Start:
        xp, frames_before = namespace(step.frames), step.frames - 1
        robots = xp.arange(len(before), device=step.frames.device)
        self.trail[robots, frames_before % MEMORY] = xp.column_stack(
            [frames_before, before.qpos, before.qvel]
        )
        start = self.others.restart(before, step, random)

        first_frames = step.frames - step.age
        back = step.frames - random.integers(10, 41, len(robots))
        then = self.trail[robots, back % MEMORY]
        was_there = (back > first_frames) & (then[:, 0] == back)  # in this episode, and not too long ago
        retry = step.failed & was_there & (random.random(len(robots)) < self.share)
        if len(rows := candidates(retry)):
            among_starts = retry[candidates(step.ended)]
            start.state.put(among_starts, self.state_of(then[rows, 1:37], then[rows, 37:]))
            put(start.frames, among_starts, back[rows])
            put(start.first_frames, among_starts, first_frames[rows])
        return start

    def arrays(self) -> dict[str, np.ndarray]:
        return {"trail": self.trail} | self.others.arrays()


def start_sampler(
    reference: Reference, count: int, hard_starts: float, retries: float, state_of: StateOf = State.of
) -> StartSampler:
    """For `count` robots, with these shares of adaptive starts and of retries."""
    sampler = AdaptiveSampler(reference, hard_starts) if hard_starts else StartSampler(reference)
    return RetrySampler(sampler, count, retries, state_of) if retries else sampler
