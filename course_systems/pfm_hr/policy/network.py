"""The policy's network, and the running statistics that scale what it sees."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.training.devices import autocast
from course_systems.pfm_hr import g1
from course_systems.pfm_hr.env.control import ActionKind
from course_systems.pfm_hr.env.observation import OBSERVATION_SIZE


class MLP(nn.Sequential):
    """Layers that take and give tensors where the simulator is, wherever the weights are."""

    hidden_dtype = torch.float32

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self
        weight = next(last.parameters())
        h = x.to(weight.device)
        with autocast(self.hidden_dtype, h.device):
            for layer in hidden:
                h = layer(h)
        # The last layer keeps its full precision, since PPO's ratios magnify an action's rounding error.
        return last(h.to(weight.dtype)).to(x.device)


def run_on(network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """Move an MLP's weights to `device`, and have its hidden layers compute in `dtype`."""
    if isinstance(network, MLP):  # any other kind would not fetch its inputs, so it stays where they are
        network.to(device)
        network.hidden_dtype = dtype


def mlp(sizes: Sequence[int], output_scale: float = 1.0) -> nn.Sequential:
    """Linear layers with ReLUs between them. A small `output_scale` starts the output near zero."""
    linears = [nn.Linear(before, after) for before, after in pairwise(sizes)]
    with torch.no_grad():
        linears[-1].weight.mul_(output_scale)
        linears[-1].bias.zero_()
    hidden = [layer for linear in linears[:-1] for layer in (linear, nn.ReLU())]
    return MLP(*hidden, linears[-1])


class RunningNormaliser(nn.Module):
    """Standardises by the mean and variance of all that it has been shown. They are saved with the policy."""

    mean: Tensor
    variance: Tensor
    count: Tensor
    CLIP = 5.0
    FLOOR = 1e-3  # added to the variance, so that an input that never varied is not magnified when it does

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros(()))

    def update(self, batch: Tensor) -> None:
        """Take in `batch` (B, size)."""
        self.count += len(batch)
        share = len(batch) / self.count
        shift = batch.mean(0) - self.mean
        self.variance.lerp_(batch.var(0, correction=0), share)
        self.variance += share * (1 - share) * shift**2
        self.mean += share * shift

    def forward(self, values: Tensor) -> Tensor:
        deviation = (self.variance + self.FLOOR).sqrt()
        return ((values - self.mean) / deviation).clamp(-self.CLIP, self.CLIP)


class Policy(nn.Module):
    """Observations (N, O) to mean actions (N, 29). In training, unit Gaussian noise is added to them."""

    def __init__(self, hidden: Sequence[int] = (256, 128), actions: ActionKind = "residual") -> None:
        super().__init__()
        self.hidden, self.actions = tuple(hidden), actions
        self.normaliser = RunningNormaliser(OBSERVATION_SIZE)
        self.actor = mlp([OBSERVATION_SIZE, *hidden, len(g1.JOINTS)], output_scale=0.01)

    def forward(self, observations: Tensor) -> Tensor:
        return self.actor(self.normaliser(observations))

    @torch.no_grad()
    def act(self, observations: np.ndarray) -> np.ndarray:
        """`forward` for the simulator, which speaks NumPy."""
        return self(torch.from_numpy(observations).to(self.normaliser.mean.device)).cpu().numpy()
