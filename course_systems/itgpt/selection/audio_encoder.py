"""The encoder that sums up the sound around a step."""

import torch
from torch import Tensor, nn

from course_systems.itgpt.layers.attention import EncoderLayer, mlp
from course_systems.itgpt.layers.front_end import FrontEnd
from course_systems.itgpt.layers.rvq import RVQ


class StepAudioEncoder(nn.Module):
    """One vector for each step's window: a gated blend of a quantised view and a plain one."""

    def __init__(self, filters: tuple[int, ...], stages: int, codes: int, width: int) -> None:
        super().__init__()
        channels = filters[-1]
        self.front_end = FrontEnd(filters)
        self.rvq = RVQ(stages, codes, channels)
        # After a LayerNorm, the commitment loss pulls every vector on to one code. This norm keeps them spread.
        self.norm = nn.BatchNorm1d(channels, affine=False)
        self.time = nn.Parameter(0.2 * torch.randn(13, 1, channels))
        self.band = nn.Parameter(0.2 * torch.randn(8, channels))
        self.layer = EncoderLayer(channels, heads=max(channels // 64, 1))
        self.importance = nn.Linear(channels, 1)
        self.plain = mlp(channels, channels, channels)
        self.gate = mlp(2 * channels, channels, channels)
        self.out = nn.Linear(channels, width)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Windows (N, 21, 80, 3) to vectors (N, width), and the quantiser's commitment loss."""
        patches = self.front_end(windows)  # (N, 13, 8, channels)
        quantised, loss = self.rvq(self.norm(patches.flatten(0, 2)).float())
        x = quantised.view(patches.shape) + self.time + self.band
        x = self.layer(x.flatten(1, 2))  # (N, 13 * 8, channels)
        coded = (self.importance(x).softmax(dim=1) * x).sum(dim=1)  # attention pooling
        plain = self.plain(patches.mean(dim=(1, 2)))
        gate = self.gate(torch.cat([coded, plain], dim=1)).sigmoid()
        return self.out(coded.lerp(plain.to(coded), gate.to(coded))), loss
