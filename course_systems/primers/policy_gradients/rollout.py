"""A Gaussian policy, and the episodes that it plays.

Axes: T steps, N episodes, S numbers in a state, A in an action.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from course_lib.exercise import exercise

Move = Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]


class Rollout(NamedTuple):
    """N episodes that began together. One that has failed goes on being stepped, but no longer counts."""

    states: Tensor  # (T + 1, N, S)
    actions: Tensor  # (T, N, A)
    log_probs: Tensor  # (T, N): of each whole action, under the policy that acted
    rewards: Tensor  # (T, N): 0 for a step from a state that is not alive
    alive: Tensor  # (T + 1, N), Boolean: no step up to this state has failed


@exercise
def gaussian_policy(state_size: int, action_size: int) -> nn.Module:
    """A new network, whose `forward(states)` maps (..., state_size) to a `Normal` over actions (..., action_size).

    The means start near 0, and the standard deviations at 1. Those are learned too, and are the same in every state.
    """

    class GaussianPolicy(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.body = nn.Sequential(nn.Linear(state_size, 32), nn.Tanh())
            self.to_means = nn.Linear(32, action_size)
            self.log_spread = nn.Parameter(torch.zeros(action_size))
            nn.init.normal_(self.to_means.weight, std=0.01)
            nn.init.zeros_(self.to_means.bias)

        def forward(self, states: Tensor) -> Normal:
            return Normal(self.to_means(self.body(states)), self.log_spread.exp())

    return GaussianPolicy()


@exercise
def roll_out(policy: Callable[[Tensor], Normal], move: Move, start: Tensor, steps: int) -> Rollout:
    """Play `steps` steps from the states `start` (N, S), with actions drawn from `policy`. Nothing has a gradient.

    `move(states, actions)` returns the next states, the rewards and who failed. A failing step keeps its reward.
    """
    states, alive = [start], [torch.ones(len(start), dtype=torch.bool)]
    actions, log_probs, rewards = [], [], []
    with torch.no_grad():
        for _ in range(steps):
            gaussian = policy(states[-1])
            actions.append(gaussian.sample())
            log_probs.append(gaussian.log_prob(actions[-1]).sum(dim=1))
            state, reward, failed = move(states[-1], actions[-1])
            states.append(state)
            rewards.append(reward * alive[-1])
            alive.append(alive[-1] & ~failed)
    return Rollout(*(torch.stack(part) for part in (states, actions, log_probs, rewards, alive)))
