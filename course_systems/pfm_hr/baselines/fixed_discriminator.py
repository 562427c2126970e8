"""A baseline for ADD: a discriminator that is trained once, on a beginner's errors, and never again."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.pfm_hr.add import (
    adversarial_reward,
    discriminator_loss,
    scale_differences,
    tracking_features,
)
from course_systems.pfm_hr.env.environment import TrackingEnvironment
from course_systems.pfm_hr.env.reward import Reward
from course_systems.pfm_hr.robot import State


@exercise
def train_discriminator(
    loss: Callable[[nn.Module, Tensor], Tensor], negatives: Tensor, steps: int
) -> nn.Module:
    """A new discriminator, from (B, D) to logits (B,), trained on a fixed set of `negatives` (N, D).

    It has two hidden layers of 64, with ReLUs. Each step is one of Adam, at a rate of 3e-3, on `loss(network, batch)`
    for a batch of 128 random negatives.
    """
    layers = nn.Linear(negatives.shape[1], 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
    network = nn.Sequential(*layers, nn.Flatten(0))
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
    for _ in range(steps):
        batch = negatives[torch.randint(len(negatives), (128,))]
        optimiser.zero_grad()
        loss(network, batch).backward()
        optimiser.step()
    return network


def fixed_discriminator_reward(
    environment: TrackingEnvironment, steps: int = 32, updates: int = 400
) -> Reward:
    """ADD's reward from a discriminator that has only seen `steps` steps of random actions in `environment`."""
    errors = []
    for _ in range(steps):
        step = environment.step(environment.random.standard_normal(environment.state.joints.shape))
        errors.append(tracking_features(environment.reference[step.frames]) - tracking_features(step.state))
    differences = torch.cat(errors)
    typical = differences.abs().mean(dim=0)
    loss = partial(discriminator_loss, penalty=2.0)
    network = train_discriminator(loss, scale_differences(differences, typical), updates)

    @torch.no_grad()
    def fixed_discriminator(state: State, target: State) -> np.ndarray:
        differences = tracking_features(target) - tracking_features(state)
        return adversarial_reward(network(scale_differences(differences, typical))).numpy()

    return fixed_discriminator
