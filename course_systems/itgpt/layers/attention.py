"""Attention with a key-value (KV) cache, and the plain transformer layer."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from course_lib.exercise import exercise
from course_lib.nn.transformer import MultiHeadAttention

Memory = tuple[Tensor, Tensor]  # keys and values, each (B, heads, T, width / heads)
Cache = dict[nn.Module, Memory]  # for each causal block, the keys and values of the steps so far


@exercise
def extend_memory(past: Memory | None, new: Memory) -> Memory:
    """The keys and values of `past` followed by those of `new`. Each is (B, heads, steps, D).

    `past` is None before the first step.
    """
    if past is None:
        return new
    return torch.cat([past[0], new[0]], dim=2), torch.cat([past[1], new[1]], dim=2)


def cached_steps(cache: Cache | None) -> int:
    """How many steps `cache` holds."""
    if not cache:
        return 0
    keys, _ = next(iter(cache.values()))
    return keys.shape[2]


class Attention(MultiHeadAttention):
    """Chapter 3's attention in two halves, so that keys and values can be cached, and on PyTorch's fused kernel."""

    def remember(self, source: Tensor) -> Memory:
        """The keys and values of `source` (B, T, width)."""
        keys = self.key_norm(self._split_heads(self.key(source)))
        values = self._split_heads(self.value(source))
        return keys, values

    def gather(self, x: Tensor, memory: Memory, bias: Tensor | None = None) -> Tensor:
        """Attend from `x` (B, Tq, width) to `memory`. `bias` (B or 1, heads, Tq, Tk) is added to the scores."""
        queries = self.query_norm(self._split_heads(self.query(x)))
        attended = scaled_dot_product_attention(queries, *memory, bias)  # (B, heads, Tq, width / heads)
        return self.out(attended.transpose(1, 2).flatten(2))

    def _split_heads(self, x: Tensor) -> Tensor:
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
