"""Running one robot as its own computer would, with commands that may arrive late."""

from collections.abc import Callable
from typing import cast

import numpy as np

from course_lib.exercise import exercise
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.env.control import pd_targets
from course_systems.pfm_hr.env.observation import observe
from course_systems.pfm_hr.env.randomisation import delayed_commands
from course_systems.pfm_hr.env.reward import has_failed
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.policy.rollout import Episode
from course_systems.pfm_hr.robot import State


class Late:
    """An action delay: one robot in `simulator`, whose commands reach its motors `seconds` late, at most one step."""

    def __init__(self, simulator: Simulator, seconds: float) -> None:
        self.simulator = simulator
        self.delay = np.array([round(seconds * simulator.physics_hz)])  # in physics steps
        self.last_targets: np.ndarray | None = None

    def step(self, state: State, targets: np.ndarray) -> tuple[State, np.ndarray]:
        """As `Simulator.step`. The first command is not late, since there is none before it."""
        old = targets if self.last_targets is None else self.last_targets
        self.last_targets = targets
        return self.simulator.step(state, delayed_commands(targets, old, self.delay, self.simulator.substeps))


@exercise
def control_loop(
    controller: Callable[[np.ndarray], np.ndarray],
    simulator: Simulator,
    reference: Reference,
    start: int,
    steps: int,
) -> tuple[np.ndarray, bool]:
    """Run one robot as its own computer would: sense, decide, act. Returns its poses (T + 1, 36), and if it failed.

    It is placed at the reference's frame `start`, and that is its first pose. It takes `steps` control steps, or
    stops after the first in which it blows up or `has_failed`. `controller` maps observations to residual actions.
    """
    frames = np.array([start])
    state = reference.placed_at(frames)
    poses = [state.qpos[0]]
    for _ in range(steps):
        actions = controller(observe(state, reference, frames))
        frames = frames + 1
        state, blew_up = simulator.step(state, pd_targets(actions, reference[frames], "residual"))
        poses.append(state.qpos[0])
        if blew_up[0] or has_failed(state, reference[frames])[0]:
            return np.stack(poses), True
    return np.stack(poses), False


def tried_in(
    simulator: Simulator | Late,
    controller: Callable[[np.ndarray], np.ndarray],
    reference: Reference,
    start: int,
    steps: int,
) -> Episode:
    """`control_loop`, with the clip beside it, to be watched or measured."""
    poses, failed = control_loop(controller, cast(Simulator, simulator), reference, start, steps)
    return Episode(poses, reference.states.qpos[start : start + len(poses)], failed, reference.boxes)
