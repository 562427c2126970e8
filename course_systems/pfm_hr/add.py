"""ADD, the adversarial differential discriminator (Zhang et al., 2025): a tracking reward that is learned.

The discriminator sees only the difference between the reference and the robot. Its one positive example
is a difference of zero, so it learns which errors give the robot away, and the reward follows.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.pfm_hr.devices.host import answered_in_numpy
from course_systems.pfm_hr.policy.network import mlp
from course_systems.pfm_hr.robot import State

FEATURE_GROUPS = {
    "root position": 3,
    "root rotation": 6,
    "joint angles": 29,
    "hands and feet": 12,
    "root velocity": 3,
    "root spin": 3,
    "joint velocities": 29,
}
FEATURES = sum(FEATURE_GROUPS.values())


def tracking_features(state: State) -> Tensor:
    """φ: the (N, 85) numbers on which robot and reference are compared, in the order of FEATURE_GROUPS."""
    parts = [state.position, state.rotation[:, :, :2], state.joints, state.limbs, state.qvel]
    return torch.cat([torch.as_tensor(part.reshape(len(state), -1)) for part in parts], dim=1).float()


@exercise
def scale_differences(differences: Tensor, typical: Tensor) -> Tensor:
    """Put `differences` (B, D) in units of their `typical` (D,) absolute size, floored at 1e-4."""
    return differences / typical.clamp(min=1e-4)


@exercise
def gradient_penalty(discriminator: nn.Module, inputs: Tensor) -> Tensor:
    """The mean over `inputs` (B, D) of ‖∂logit/∂input‖²: one number, which training can differentiate."""
    inputs = inputs.detach().requires_grad_()
    (slopes,) = torch.autograd.grad(discriminator(inputs).sum(), inputs, create_graph=True)
    return slopes.square().sum(dim=-1).mean()


@exercise
def discriminator_loss(discriminator: nn.Module, differences: Tensor, penalty: float) -> Tensor:
    """ADD's loss, with zero as the positive example and the scaled `differences` (B, D) as negatives.

    `discriminator` maps (B, D) to logits (B,). `penalty` weighs the gradient penalty.
    """
    zero = torch.zeros_like(differences[:1])
    classification = F.softplus(-discriminator(zero)).mean() + F.softplus(discriminator(differences)).mean()
    steepness = gradient_penalty(discriminator, zero) + gradient_penalty(discriminator, differences)
    return (classification + penalty * steepness) / 2


@exercise
def adversarial_reward(logits: Tensor) -> Tensor:
    """The reward −2 log(1 − D) for each of the `logits`, where D = sigmoid(logit) and 1 − D is at least 1e-4."""
    return -2 * torch.sigmoid(-logits).clamp(min=1e-4).log()


class Discriminator(nn.Module):
    """Scaled differences (B, 85) to logits (B,). It also keeps the scale, and a store of old differences."""

    typical: Tensor
    count: Tensor
    replay: Tensor

    def __init__(self, hidden: Sequence[int] = (256, 128), replay_size: int = 0) -> None:
        super().__init__()
        self.layers = mlp([FEATURES, *hidden, 1])
        self.register_buffer("typical", torch.zeros(FEATURES))  # the running mean absolute difference
        self.register_buffer("count", torch.zeros((), dtype=torch.long))
        self.register_buffer("replay", torch.zeros(replay_size, FEATURES))

    def forward(self, scaled: Tensor) -> Tensor:
        return self.layers(scaled).squeeze(-1)

    def take_in(self, differences: Tensor, turnover: int = 1000) -> None:
        """Update the scale with `differences` (B, 85). They fill the store; once full, it takes `turnover`."""
        size, seen, device = len(self.replay), int(self.count), differences.device
        if seen < size:
            self.replay[seen : seen + len(differences)] = differences[: size - seen]
        elif size:
            entering = differences[torch.randperm(len(differences), device=device)[: min(turnover, size)]]
            self.replay[torch.randperm(size, device=device)[: len(entering)]] = entering
        self.count += len(differences)
        self.typical.lerp_(differences.abs().mean(0), float(len(differences) / self.count))

    def negatives(self, differences: Tensor) -> Tensor:
        """The `differences` (B, 85), scaled, with as many again from the store if there is one."""
        if stored := min(len(self.replay), int(self.count)):
            rows = torch.randint(stored, (len(differences),), device=differences.device)
            differences = torch.cat([differences, self.replay[rows]])
        return scale_differences(differences, self.typical)

    def loss(self, negatives: Tensor, penalty: float = 2.0) -> Tensor:
        """`discriminator_loss`, and a small pull on the last layer that keeps the logits moderate."""
        last_weights = self.layers.get_parameter(f"{len(self.layers) - 1}.weight")
        return discriminator_loss(self, negatives, penalty) + 0.01 * last_weights.square().sum()


@exercise
def add_reward(discriminator: Discriminator, state: State, target: State) -> Tensor:
    """ADD's reward (N,) for N robots in `state` that should be in `target`.

    `discriminator` takes scaled differences, reference minus robot. `discriminator.typical` is the scale.
    """
    differences = tracking_features(target) - tracking_features(state)
    return adversarial_reward(discriminator(scale_differences(differences, discriminator.typical)))


answered_in_numpy(add_reward)
