"""Layers that both networks use: the convolutional front end, and attention that can keep its keys."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from course_lib.nn.attention import MultiHeadAttention

Memory = tuple[Tensor, Tensor]  # keys and values, each (B, heads, T, width / heads)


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


class Attention(MultiHeadAttention):
    """Chapter 3's attention in two halves, so that keys and values can be kept, and on PyTorch's fused kernel."""

    def remember(self, source: Tensor) -> Memory:
        """The keys and values of `source` (B, T, width)."""
        return self.key_norm(self._split(self.key(source))), self._split(self.value(source))

    def gather(self, x: Tensor, memory: Memory, bias: Tensor | None = None) -> Tensor:
        """What `x` (B, Tq, width) takes from `memory`. `bias` (B or 1, heads, Tq, Tk) is added to the scores."""
        gathered = scaled_dot_product_attention(self.query_norm(self._split(self.query(x))), *memory, bias)
        return self.out(gathered.transpose(1, 2).flatten(2))

    def _split(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class EncoderLayer(nn.Module):
    """A pre-norm transformer layer in which every position sees every other."""

    def __init__(self, width: int, heads: int, expansion: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width, heads), mlp(width, expansion * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        h = self.norms[0](x)
        x = x + self.dropout(self.attention.gather(h, self.attention.remember(h)))
        return x + self.dropout(self.feed_forward(self.norms[1](x)))
