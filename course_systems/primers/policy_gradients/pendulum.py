"""The toy task: an inverted pendulum, pictured as a broom that is balanced on a hand."""

import torch
from torch import Tensor

STEP = 0.05  # seconds
LENGTH = 1.0  # metres from the hand to the broom's head


def start_brooms(count: int) -> Tensor:
    """States (count, 4): the hand's place (m) and speed, and the broom's lean (rad) and how fast that grows."""
    return 0.1 * torch.randn(count, 4)


def move_brooms(states: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One step: the next states (N, 4), the rewards (N,), and who has failed (N,). An action is an acceleration."""
    place, speed, lean, turning = states.unbind(dim=1)
    push = 4 * actions[:, 0].clamp(-3, 3)  # m/s²
    speed = speed + STEP * push
    turning = turning + STEP * (9.81 * lean.sin() - push * lean.cos()) / LENGTH
    place, lean = place + STEP * speed, lean + STEP * turning
    failed = (lean.abs() > 0.6) | (place.abs() > 2)
    return torch.stack([place, speed, lean, turning], dim=1), 1 - 0.2 * place.square().clamp(max=4), failed
