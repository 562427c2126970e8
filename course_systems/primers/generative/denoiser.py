"""Learning the denoiser from examples."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.primers.generative.paths import Denoise, Level


@exercise
def point_denoiser(size: int, width: int) -> nn.Module:
    """A new network, whose `forward(x, angle)` maps noisy points (N, size) and angles (N,) to guesses (N, size).

    Its hidden layers are `width` wide. It treats each point apart from the others, and is not linear.
    """

    class PointDenoiser(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.register_buffer("frequencies", torch.arange(1.0, 7.0))
            self.embed = nn.Linear(size + 12, width)
            self.blocks = nn.ModuleList(
                nn.Sequential(
                    nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
                )
                for _ in range(3)
            )
            self.unembed = nn.Linear(width, size)

        def forward(self, x: Tensor, angle: Tensor) -> Tensor:
            phases = angle[:, None] * self.get_buffer("frequencies")  # (N, 6)
            hidden = self.embed(torch.cat([x, phases.sin(), phases.cos()], dim=1))
            for block in self.blocks:
                hidden = hidden + block(hidden)
            return angle.sin()[:, None] * x + angle.cos()[:, None] * self.unembed(hidden)

    return PointDenoiser()


@exercise
def train_denoiser(model: nn.Module, draw: Callable[[int], Tensor], steps: int, rate: float) -> list[float]:
    """Train `model(x, angle)` to guess clean points, and return each step's mean squared error.

    Each step takes `draw(256)`, which is (256, D), and gives each point its own noise and its own angle, drawn evenly
    from 0 to pi / 2: x = sin(angle) * clean + cos(angle) * noise. Use Adam, with a rate that falls in a line from
    `rate` towards 0.
    """
    optimiser = torch.optim.Adam(model.parameters(), rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    errors = []
    for _ in range(steps):
        clean = draw(256)
        angle = torch.rand(len(clean)) * math.pi / 2
        noisy = angle.sin()[:, None] * clean + angle.cos()[:, None] * torch.randn_like(clean)
        loss = (model(noisy, angle) - clean).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        errors.append(loss.item())
    return errors


def on_any_path(model: nn.Module) -> Denoise:
    """A network that was trained on the quarter circle, as a denoiser for any level."""

    @torch.no_grad()
    def denoise(x: Tensor, level: Level) -> Tensor:
        radius, angle = math.hypot(level.alpha, level.sigma), math.atan2(level.alpha, level.sigma)
        return model(x / radius, torch.full((len(x),), angle))

    return denoise
