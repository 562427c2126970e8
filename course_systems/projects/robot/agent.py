"""An actor and a critic, with running statistics of their observations."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.exercise import exercise


@exercise
def robot_agent() -> nn.Module:
    """A new actor and critic, with three methods. All that it learns is in its state_dict.

    forward(observations): (..., 159), as the environment gives them, to mean actions (..., 29) that start near 0.
    value(observations): (..., 159) to the critic's values (...,).
    notice(observations): add these (M, 159) to the running statistics by which both methods standardise.
    """

    class Agent(nn.Module):
        count: Tensor
        mean: Tensor
        variance: Tensor

        def __init__(self) -> None:
            super().__init__()
            self.register_buffer("count", torch.tensor(0.0))
            self.register_buffer("mean", torch.zeros(159))
            self.register_buffer("variance", torch.ones(159))
            self.actor, self.critic = self.network(29, 0.01), self.network(1, 0.1)

        def network(self, outputs: int, scale: float) -> nn.Module:
            last = nn.Linear(128, outputs)
            last.weight.data *= scale
            last.bias.data.zero_()
            return nn.Sequential(nn.Linear(159, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), last)

        def notice(self, observations: Tensor) -> None:
            self.count += len(observations)
            share, shift = len(observations) / self.count, observations.mean(dim=0) - self.mean
            self.variance += share * (observations.var(dim=0) - self.variance + (1 - share) * shift**2)
            self.mean += share * shift

        def standardised(self, observations: Tensor) -> Tensor:
            return ((observations - self.mean) / (self.variance.sqrt() + 0.02)).clamp(-8, 8)

        def forward(self, observations: Tensor) -> Tensor:
            return self.actor(self.standardised(observations))

        def value(self, observations: Tensor) -> Tensor:
            return self.critic(self.standardised(observations)).squeeze(-1)

    return Agent()


def controller(agent: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    """The agent's mean actions, as `play` takes them."""
    return lambda observations: agent(torch.from_numpy(observations)).detach().numpy()
