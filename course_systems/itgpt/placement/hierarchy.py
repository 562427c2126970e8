"""The hierarchical transformer: attention inside ever longer chunks, then compression to one vector a beat."""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.itgpt.layers.attention import EncoderLayer
from course_systems.itgpt.placement.sizes import PlacementSizes

SLICES = 24  # what the front end leaves of a beat's 32 frames
LEVELS = (1, 4, 16, 32)  # beats that attend together: a beat, a bar, and two lengths of phrase
SECTION = 64  # beats that attend together after the first compression


@exercise
def within_chunks(layer: nn.Module, x: Tensor, size: int) -> Tensor:
    """Run `layer` on each stretch of `size` neighbours in `x` (B, N, width), apart from all the others.

    `layer` maps (any batch, size, width) to the same shape. N is a multiple of `size`. Returns (B, N, width).
    """
    return layer(x.reshape(-1, size, x.shape[-1])).reshape(x.shape)


class Level(nn.Module):
    """Attention inside chunks of `beats` beats, where each position knows its beat and its place in the beat."""

    def __init__(self, beats: int, slices: int, width: int, heads: int, sizes: PlacementSizes) -> None:
        super().__init__()
        self.beat = nn.Parameter(0.05 * torch.randn(beats, 1, width))
        self.place = nn.Parameter(0.2 * torch.randn(slices, width))
        self.layer = EncoderLayer(width, heads, sizes.expansion, sizes.dropout)

    @exercise
    def forward(self, x: Tensor) -> Tensor:
        """Add positions to `x` (B, N, width), and run `self.layer` inside each chunk of beats * slices positions.

        N is a whole number of chunks. Slice s of a chunk's beat b gets `self.beat[b] + self.place[s]`.
        """
        positions = (self.beat + self.place).flatten(0, 1)  # (beats * slices, width)
        return within_chunks(
            self.layer, x + positions.repeat(x.shape[1] // len(positions), 1), len(positions)
        )


class GatedCompression(nn.Module):
    """Merges each `factor` neighbours into one vector. A gate decides how much of each channel passes."""

    def __init__(self, factor: int, width: int, new_width: int) -> None:
        super().__init__()
        self.factor = factor
        self.linear, self.norm = nn.Linear(factor * width, 2 * new_width), nn.RMSNorm(new_width)

    @exercise
    def forward(self, x: Tensor) -> Tensor:
        """(B, N, width) to (B, N / factor, new_width).

        Lay each `factor` neighbours end to end. Of what `linear` makes of them, the first half is the value
        and the second the gate. The result is norm(value * sigmoid(gate)).
        """
        value, gate = self.linear(x.reshape(len(x), -1, self.factor * x.shape[-1])).chunk(2, dim=-1)
        return self.norm(value * gate.sigmoid())


def hierarchy(sizes: PlacementSizes) -> nn.Sequential:
    """The layers from slices (B, T * 24, slice_width) to beats (B, T, width). T is a whole number of sections."""
    return nn.Sequential(
        *(Level(beats, SLICES, sizes.slice_width, sizes.slice_heads, sizes) for beats in LEVELS),
        GatedCompression(4, sizes.slice_width, sizes.width),
        Level(SECTION, SLICES // 4, sizes.width, sizes.heads, sizes),
        GatedCompression(SLICES // 4, sizes.width, sizes.width),
    )
