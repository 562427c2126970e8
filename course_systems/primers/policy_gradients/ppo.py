"""Importance sampling, and proximal policy optimisation (PPO).

Axes: T steps, N episodes, S numbers in a state, A in an action.
"""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.primers.policy_gradients.advantages import Critic, discounted_sums, td_errors
from course_systems.primers.policy_gradients.pendulum import move_brooms, start_brooms
from course_systems.primers.policy_gradients.rollout import Rollout, gaussian_policy, roll_out


@exercise
def importance_estimate(values: Tensor, new_log_probs: Tensor, old_log_probs: Tensor) -> tuple[float, float]:
    """The mean of `values` (N,) under a new policy, from samples of an old one; and the effective sample size."""
    ratios = (new_log_probs - old_log_probs).exp()
    effective = ratios.sum() ** 2 / ratios.square().sum()
    return (ratios * values).mean().item(), effective.item()


@exercise
def ppo_update(
    policy: nn.Module,
    critic: nn.Module,
    optimiser: torch.optim.Optimizer,
    rollout: Rollout,
    gamma: float,
    lam: float,
    clip: float,
    epochs: int,
) -> None:
    """Take `epochs` steps of the `optimiser`, which has both networks' weights, each on all the steps that count.

    `critic` maps states (..., S) to values (...,). Before the first step, and with no gradient, work out GAE's
    advantages, and the critic's targets: those plus its values. Then standardise the advantages that count.
    The loss is minus the mean clipped objective, plus the critic's mean squared error.
    """
    counts = rollout.alive[:-1]
    states, actions = rollout.states[:-1][counts], rollout.actions[counts]
    with torch.no_grad():
        values = critic(rollout.states)
        advantages = discounted_sums(td_errors(rollout, values, gamma), gamma * lam)[counts]
        targets = advantages + values[:-1][counts]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(epochs):
        ratios = (policy(states).log_prob(actions).sum(dim=1) - rollout.log_probs[counts]).exp()
        objective = torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)
        loss = (critic(states) - targets).square().mean() - objective.mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def before_and_after(updates: int = 20) -> dict[str, Rollout]:
    """A new policy's first rollout, and its rollout after some updates of PPO."""
    torch.manual_seed(0)
    policy, critic, rollouts = gaussian_policy(4, 1), Critic(), []
    optimiser = torch.optim.Adam([*policy.parameters(), *critic.parameters()], 0.02)
    for _ in range(updates + 1):
        rollouts.append(roll_out(policy, move_brooms, start_brooms(16), 80))
        ppo_update(policy, critic, optimiser, rollouts[-1], 0.95, 0.9, 0.2, 10)
    return {"before": rollouts[0], "after": rollouts[-1]}
