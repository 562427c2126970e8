"""The convolutions with which both networks begin."""

import torch
from torch import Tensor, nn


class FrontEnd(nn.Module):
    """Four convolutions over time and frequency. They lose 8 frames, and turn 80 bands into 8."""

    def __init__(self, filters: tuple[int, ...]) -> None:
        super().__init__()
        a, b, c, d = filters
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, a, (7, 3)), nn.GELU()),
            *(nn.Conv2d(a, b, 3, stride=(1, 3), padding=(1, 0)), nn.GELU()),
            *(nn.Conv2d(b, c, 3), nn.GELU()),
            *(nn.Conv2d(c, d, 3, stride=(1, 3), padding=(1, 0)), nn.GELU()),
        )
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d):  # the default start lets the signal fade over four layers
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, windows: Tensor) -> Tensor:
        """(N, frames, 80, 3) to (N, frames - 8, 8, filters)."""
        pieces = [self.layers(piece.float().permute(0, 3, 1, 2)) for piece in windows.split(64)]
        return torch.cat(pieces).permute(0, 2, 3, 1)
