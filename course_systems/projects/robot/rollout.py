"""Running an agent in the environment, to learn or to validate.

Axes: T steps, N robots.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.pfm_hr.env.environment import TrackingEnvironment
from course_systems.pfm_hr.env.reward import tracking_reward
from course_systems.pfm_hr.ppo.losses import log_prob
from course_systems.projects.robot.prior import Guide


class Experience(NamedTuple):
    """What N robots met in T steps. A robot whose episode ends starts a new one at once."""

    observations: Tensor  # (T, N, 159): what each acted on
    actions: Tensor  # (T, N, 29)
    log_probs: Tensor  # (T, N)
    rewards: Tensor  # (T, N)
    outcomes: Tensor  # (T, N, 159): what each saw after its step, before any reset
    failed: Tensor  # (T, N), Boolean
    ended: Tensor  # (T, N), Boolean: it failed, or its time was up


@exercise
def gather_experience(agent: Any, environment: TrackingEnvironment, guide: Guide, steps: int) -> Experience:
    """Run every robot for `steps` steps, with standard normal noise on its mean actions. Nothing has a gradient.

    A reward is `tracking_reward` times the guide's factor, as float32. The log-probabilities are `log_prob`'s.
    """
    rows, befores, afters = [], [], []
    with torch.no_grad():
        for _ in range(steps):
            seen = torch.from_numpy(environment.observation)
            means = agent(seen)
            actions = means + torch.randn_like(means)
            step = environment.step(actions.numpy())
            rewards = tracking_reward(step.state, environment.reference[step.frames]).astype(np.float32)
            outcome = map(torch.from_numpy, (rewards, step.observation, step.failed, step.ended))
            rows.append((seen, actions, log_prob(actions, means), *outcome))
            befores.append(torch.from_numpy(step.previous_joints).float())
            afters.append(torch.from_numpy(step.state.joints).float())
        experience = Experience(*(torch.stack(part) for part in zip(*rows, strict=True)))
        factors = guide(
            torch.cat(befores), torch.cat(afters)
        )  # one large batch is cheaper than many small ones
    return experience._replace(rewards=experience.rewards * factors.view(steps, -1))


@exercise
def first_episodes(agent: nn.Module, environment: TrackingEnvironment) -> tuple[np.ndarray, np.ndarray]:
    """The length in steps (N,) of each robot's first episode under the mean actions, and whether it failed (N,).

    The environment is new. Step it until every robot has ended an episode, and no further.
    """
    lengths = np.zeros(len(environment.observation), dtype=int)
    failed, going = np.zeros(len(lengths), dtype=bool), np.ones(len(lengths), dtype=bool)
    while going.any():
        with torch.no_grad():
            actions = agent(torch.from_numpy(environment.observation))
        step = environment.step(actions.numpy())
        lengths += going
        failed |= going & step.failed
        going &= ~step.ended
    return lengths, failed
