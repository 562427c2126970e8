"""Selection's transformer blocks: attention with a relative position bias, and FiLM on each step's gaps."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from course_lib.nn.transformer import FiLM
from course_systems.itgpt.features.rhythm import GAP_EDGES
from course_systems.itgpt.layers.attention import Attention, Cache, Memory, extend_memory, mlp

BUCKETS = 32  # in each direction: one for each distance under 16, then wider ones up to FAR
FAR = 128


class RelativeBias(nn.Module):
    """A learned score for how far a key lies from its query, as in T5. It starts by favouring the near."""

    buckets: Tensor

    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        slopes = torch.logspace(0, -1, heads)[:, None]
        self.table = nn.Parameter(-slopes * torch.arange(1 - BUCKETS, BUCKETS).abs())
        ahead = torch.arange(-FAR, FAR + 1)
        wide = (16 + 15 * (ahead.abs().clamp(min=16) / 16).log() / math.log(FAR / 16)).long()
        buckets = BUCKETS - 1 + ahead.sign() * torch.minimum(ahead.abs(), wide)
        self.register_buffer("buckets", buckets, persistent=False)

    def forward(self, start: int, queries: int, keys: int) -> Tensor:
        """(1, heads, queries, keys), for queries counted from `start` and keys from 0."""
        ahead = torch.arange(1 - start - queries, keys - start, device=self.table.device)
        line = self.table.index_select(1, self.buckets[ahead.clamp(-FAR, FAR) + FAR])
        if self.causal:
            line = line.masked_fill(ahead > 0, -torch.inf)
        return line.unfold(1, keys, 1).flip(1)[None]


class GapEncoder(nn.Module):
    """FiLM's condition (..., width), from the buckets (..., 2) of a step's two gaps."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(GAP_EDGES) + 1, width // 2)
        self.mix = mlp(width, width, width)

    def forward(self, gaps: Tensor) -> Tensor:
        return self.mix(self.embed(gaps).flatten(-2))


class Block(nn.Module):
    """Self-attention and a feed-forward layer. With `film`, FiLM on each step's gaps comes before both norms."""

    def __init__(
        self, width: int, heads: int, dropout: float, causal: bool = True, film: bool = False
    ) -> None:
        super().__init__()
        self.attention, self.bias = Attention(width, heads), RelativeBias(heads, causal)
        self.feed_forward, self.dropout = mlp(width, 2 * width, width), nn.Dropout(dropout)
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])
        self.films = nn.ModuleList([FiLM(width), FiLM(width)] if film else [])

    def forward(
        self, x: Tensor, gaps: Tensor | None = None, padding: Tensor | None = None, cache: Cache | None = None
    ) -> Tensor:
        """Update `x` (B, T, width). With a `cache`, these T steps follow the ones in it, and join them."""
        h = self._film_and_norm(0, x, gaps)
        memory = self.attention.remember(h)
        if cache is not None:
            memory = cache[self] = extend_memory(cache.get(self), memory)
        queries, keys = x.shape[1], memory[0].shape[2]
        bias = self.bias(keys - queries, queries, keys)
        if padding is not None:
            bias = bias + padding
        x = x + self.dropout(self.attention.gather(h, memory, bias))
        h = self._film_and_norm(1, x, gaps)
        return x + self.dropout(self.feed_forward(h))

    def _film_and_norm(self, index: int, x: Tensor, gaps: Tensor | None) -> Tensor:
        if gaps is not None:  # each step has its own gamma and beta, so each is a sequence of one
            x = self.films[index](x.flatten(0, 1)[:, None], gaps.flatten(0, 1)).view(x.shape)
        return self.norms[index](x)


class EncoderMemory(NamedTuple):
    """The sound and the gaps of a whole chunk, as the cross-attentions read them."""

    memories: list[Memory]
    padding: Tensor  # (B, 1, 1, T): hugely negative beyond each chart's end


class CrossBlock(nn.Module):
    """Each step looks at the sound and the gaps of all steps, those to come too."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), Attention(width, heads)
        self.bias = RelativeBias(heads, causal=False)

    def forward(self, x: Tensor, start: int, memory: Memory, padding: Tensor) -> Tensor:
        bias = self.bias(start, x.shape[1], memory[0].shape[2]) + padding
        return x + self.attention.gather(self.norm(x), memory, bias)
