"""The mathematics of proximal policy optimisation (Schulman et al., 2017), for a Gaussian of unit variance."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.pfm_hr.env.control import ACTION_BOUND


@dataclass
class Batch:
    """B samples to learn from. Indexing picks some of them."""

    observations: Tensor  # (B, O), normalised
    actions: Tensor  # (B, A)
    log_probs: Tensor  # (B,), under the policy that acted
    advantages: Tensor  # (B,), standardised
    returns: Tensor  # (B,), what the critic should have said

    def __getitem__(self, which: Tensor) -> "Batch":
        return Batch(*(part[which] for part in vars(self).values()))


def log_prob(actions: Tensor, means: Tensor) -> Tensor:
    """The log-density (B,) of `actions` (B, A) under N(means, I), less a constant that cancels in ratios."""
    return -0.5 * (actions - means).square().sum(dim=-1)


@exercise
def gae(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    failed: Tensor,
    ended: Tensor,
    gamma: float,
    lam: float,
) -> Tensor:
    """Generalised advantage estimates (T, N), for T steps of N robots. Every tensor is (T, N).

    `values` and `next_values` are the critic's, for the states before and after each step. `ended` is
    True where the step was an episode's last, and `failed` where that was a fall and not a time limit.
    """
    td_errors = rewards + gamma * next_values * ~failed - values
    advantages = torch.zeros_like(rewards)
    later = torch.zeros_like(rewards[0])
    for t in reversed(range(len(rewards))):
        later = advantages[t] = td_errors[t] + gamma * lam * later * ~ended[t]
    return advantages


@exercise
def clipped_surrogate(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's policy loss: one number, to be minimised. The three tensors are (B,)."""
    ratio = (log_probs - old_log_probs).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


@exercise
def ppo_loss(actor: nn.Module, critic: nn.Module, batch: Batch, clip: float) -> Tensor:
    """The clipped surrogate, plus the critic's mean squared error, plus 10 times `out_of_bounds`.

    `actor` maps observations (B, O) to mean actions (B, A), and `critic` maps them to values (B, 1).
    """
    means = actor(batch.observations)
    surrogate = clipped_surrogate(log_prob(batch.actions, means), batch.log_probs, batch.advantages, clip)
    value_error = (critic(batch.observations).squeeze(-1) - batch.returns).square().mean()
    return surrogate + value_error + 10 * out_of_bounds(means)


def out_of_bounds(means: Tensor) -> Tensor:
    """A penalty on mean actions (B, A) so large that the motors could not tell them from larger ones."""
    return (means.abs() / ACTION_BOUND - 1).relu().square().sum(dim=-1).mean()
