"""Playing whole episodes with a policy's mean action."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_systems.pfm_hr import g1
from course_systems.pfm_hr.clips import Clip, Reference
from course_systems.pfm_hr.env.control import pd_targets
from course_systems.pfm_hr.env.observation import observe
from course_systems.pfm_hr.env.reward import has_failed
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.policy.network import Policy
from course_systems.pfm_hr.robot import Box

# Checkpoints are chosen on episodes from the first seed, and reported on episodes from the second.
VALIDATION_SEED, TEST_SEED = 1, 2
START_NOISE = 0.05  # m/s or rad/s, on every starting velocity, so that no two episodes are the same


# A policy, or any function from observations (N, O) to residual actions (N, 29).
Controller = Policy | Callable[[np.ndarray], np.ndarray]


@dataclass
class Episode:
    qpos: np.ndarray  # (T + 1, 36): what the robot did
    target: np.ndarray  # (T + 1, 36): what it should have done
    failed: bool
    boxes: tuple[Box, ...] = ()


def play(
    policy: Controller | None,
    reference: Reference,
    count: int = 32,
    seed: int = TEST_SEED,
    simulator: Simulator | None = None,
    shove: float = 0.0,
    pushes: np.ndarray | None = None,
) -> list[Episode]:
    """`count` episodes, taking the clips in turn. With no policy, the PD controllers just follow the clip.

    Each starts at a random frame that leaves time for a whole episode, or else at the clip's first.
    `shove` is a speed, in m/s, given to each robot at the start, towards its own left. `pushes` (steps, count, 3)
    are added to the roots' velocities before each step.
    """
    act = getattr(policy, "act", policy) or _no_actions
    action_kind: Any = getattr(policy, "actions", "residual")
    simulator = (simulator or Simulator()).among(reference.boxes)

    random = np.random.default_rng(seed)
    starts = _first_frames(reference, count, random)
    state = reference.placed_at(starts)
    state.qvel += START_NOISE * random.standard_normal(state.qvel.shape)
    state.qvel[:, :3] += shove * state.rotation[:, :, 1]

    lengths = reference.episode_end(starts) - starts  # (count,), cut short where a robot fails
    failed = np.zeros(count, dtype=bool)
    poses = [state.qpos.copy()]
    for step in range(lengths.max()):
        live = np.flatnonzero(lengths > step)
        if not len(live):
            break
        if pushes is not None:
            state.qvel[live, :3] += pushes[step, live]
        frames = starts[live] + step
        target = reference[frames + 1]
        actions = act(observe(state[live], reference, frames))
        state[live], blew_up = simulator.step(state[live], pd_targets(actions, target, action_kind))
        fallen = live[has_failed(state[live], target) | blew_up]
        failed[fallen], lengths[fallen] = True, step + 1
        poses.append(state.qpos.copy())

    episodes = []
    for qpos, start, length, fell in zip(np.stack(poses, axis=1), starts, lengths, failed, strict=True):
        wanted = reference.states.qpos[start : start + length + 1]
        episodes.append(Episode(qpos[: length + 1], wanted, bool(fell), reference.boxes))
    return episodes


def _no_actions(observations: np.ndarray) -> np.ndarray:
    return np.zeros((len(observations), len(g1.JOINTS)))


def _first_frames(reference: Reference, count: int, random: np.random.Generator) -> np.ndarray:
    choices = []
    for frames in reference.starts:  # of one clip
        has_time = frames + reference.episode_steps <= reference.last_frame[frames]
        choices.append(frames[has_time | (frames == frames[0])])
    return np.array([random.choice(choices[index % len(choices)]) for index in range(count)])


def dance_through(policy: Controller | None, clip: Clip) -> Episode:
    """The robot's one try at the whole clip, from its first frame."""
    return play(policy, Reference([clip], clip.seconds), count=1)[0]
