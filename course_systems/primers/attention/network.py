"""A transformer that plays the echo game, and its training loop."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_lib.nn.transformer import (
    TransformerBlock,
    causal_mask,
    sinusoidal_positions,
)
from course_lib.progress import progress_bar


@exercise
def echo_network(positions: bool) -> nn.Module:
    """A new transformer, whose `forward(games)` guesses her arms (B, T, 12), for any T. It never sees `games.arms`.

    Her `feet` are the sequence, his `leader_feet` and `leader_arms` the context, and `size - 1` the condition. Each is
    widened to 32 channels. If `positions`, those are added to the sequence and to the context. Two causal blocks of
    two heads follow, which it keeps in `self.blocks`, and then a linear layer.
    """

    class EchoNetwork(nn.Module):
        def __init__(self, width: int = 32) -> None:
            super().__init__()
            self.follower, self.leader = nn.Linear(6, width), nn.Linear(18, width)
            self.condition = nn.Linear(1, width)
            self.blocks = nn.ModuleList(TransformerBlock(width, heads=2) for _ in range(2))
            self.out = nn.Linear(width, 12)

        def forward(self, games: Any) -> Tensor:
            x = self.follower(games.feet)  # (B, T, width)
            context = self.leader(torch.cat([games.leader_feet, games.leader_arms], dim=-1))
            if positions:
                clock = sinusoidal_positions(torch.arange(x.shape[1]), x.shape[2])
                x, context = x + clock, context + clock
            for block in self.blocks:
                x = block(x, context, self.condition(games.size - 1), causal_mask(x.shape[1]))
            return self.out(x)

    return EchoNetwork()


@exercise
def train_echo(network: nn.Module, draw: Callable[[], Any], steps: int, rate: float) -> list[float]:
    """Train with AdamW on the mean absolute error in `arms`, with new games from `draw()` at each step.

    The learning rate rises evenly to `rate` over the first tenth of the steps, and then falls to nearly 0. The
    gradient's norm is clipped at 1. Returns each step's loss.
    """
    optimiser = torch.optim.AdamW(network.parameters())
    losses = []
    for step in progress_bar(range(steps)):
        done = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.1, (1 - done) / 0.9)
        games = draw()
        loss = (network(games) - games.arms).abs().mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
    return losses
