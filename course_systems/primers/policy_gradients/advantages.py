"""Returns, a critic, and estimates of the advantage.

Axes: T steps, N episodes, S numbers in a state, A in an action.
"""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.primers.policy_gradients.rollout import Rollout


@exercise
def discounted_sums(values: Tensor, factor: float) -> Tensor:
    """(T, N) to (T, N): entry t is values[t] + factor * values[t + 1] + factor ** 2 * values[t + 2] + ..."""
    sums, later = torch.zeros_like(values), torch.zeros_like(values[0])
    for t in reversed(range(len(values))):
        later = values[t] + factor * later
        sums[t] = later
    return sums


@exercise
def td_errors(rollout: Rollout, values: Tensor, gamma: float) -> Tensor:
    """The TD error (T, N) of each step, given the critic's `values` (T + 1, N) of the rollout's states.

    A state that is not alive is worth 0, whatever the critic says. So a step that does not count has an error of 0.
    """
    values = values * rollout.alive
    return rollout.rewards + gamma * values[1:] - values[:-1]


@exercise
def n_step_advantages(rollout: Rollout, values: Tensor, gamma: float, n: int) -> Tensor:
    """(T, N): the next `n` rewards and then the critic's value, all discounted, less the value of the step's own state.

    `values` is (T + 1, N), and again a state that is not alive is worth 0. Near the end, use the steps that there are.
    """
    values, steps = values * rollout.alive, len(rollout.rewards)
    rows = []
    for t in range(steps):
        end = min(t + n, steps)
        discounts = gamma ** torch.arange(end - t)
        earned = (discounts[:, None] * rollout.rewards[t:end]).sum(dim=0)
        rows.append(earned + gamma ** (end - t) * values[end] - values[t])
    return torch.stack(rows)


class Critic(nn.Module):
    """States (..., 4) to values (...,). Its output is stretched, since a value can be twenty rewards or more."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1)
        )

    def forward(self, states: Tensor) -> Tensor:
        return 10 * self.layers(states)[..., 0]
