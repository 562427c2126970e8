"""The transformer (Vaswani et al., 2017), part by part, conditioned by FiLM (Perez et al., 2018). Taught in chapter 3.

In every mask of this course, True means "may look".
"""

import torch
from einops import rearrange
from torch import Tensor, nn

from course_lib.exercise import exercise


@exercise
def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """For each query, a weighted mean of the values: (..., Tq, E).

    q: (..., Tq, D). k: (..., Tk, D). v: (..., Tk, E).
    mask: Boolean, broadcasts against (..., Tq, Tk), and is True where a query may look at a key.
    """
    scores = q @ k.mT / q.shape[-1] ** 0.5  # (..., Tq, Tk)
    if mask is not None:
        scores = scores.masked_fill(~mask, -torch.inf)
    return scores.softmax(dim=-1) @ v


@exercise
def causal_mask(length: int) -> Tensor:
    """The Boolean mask (length, length) that lets step i look at step j only if j <= i."""
    steps = torch.arange(length)
    return steps[None, :] <= steps[:, None]


class MultiHeadAttention(nn.Module):
    """Several attentions side by side, each on its own share of the channels."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        # Normalised queries and keys keep the scores from growing without limit in training.
        self.query_norm, self.key_norm = nn.LayerNorm(width // heads), nn.LayerNorm(width // heads)

    @exercise
    def forward(self, x: Tensor, source: Tensor, mask: Tensor | None = None) -> Tensor:
        """What each step of `x` (B, Tq, width) gathers from `source` (B, Tk, width): (B, Tq, width).

        Head h takes the h-th run of width / heads channels. Its queries and keys are normalised, and its values not.
        """
        q, k, v = (
            rearrange(part, "b t (heads d) -> b heads t d", heads=self.heads)
            for part in (self.query(x), self.key(source), self.value(source))
        )
        gathered = attention(self.query_norm(q), self.key_norm(k), v, mask)
        return self.out(rearrange(gathered, "b heads t d -> b t (heads d)"))


@exercise
def sinusoidal_positions(positions: Tensor, width: int) -> Tensor:
    """A float32 vector (..., width) for each of `positions` (...): all the sines, then all the cosines.

    Wave i, from 0 to width / 2 - 1, has the angle position / 10000 ** (2 * i / width). `width` is even.
    """
    frequencies = 10_000 ** -(torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[..., None] * frequencies  # (..., width / 2)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


@exercise
def film(x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """Scale `x` (B, T, width) by 1 + gamma and shift it by beta. Both are (B, width): all steps share them."""
    return (1 + gamma[:, None]) * x + beta[:, None]


class FiLM(nn.Module):
    """Works out gamma and beta from a condition (B, width). It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 2 * width)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        return film(x, *self.linear(condition).chunk(2, dim=-1))


class TransformerBlock(nn.Module):
    """Three sublayers: look at the sequence itself, look at a second sequence, then think step by step."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(width, heads)
        self.cross_attention = MultiHeadAttention(width, heads)
        self.feed_forward = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.films = nn.ModuleList(FiLM(width) for _ in range(3))

    @exercise
    def forward(
        self,
        x: Tensor,
        context: Tensor,
        condition: Tensor,
        mask: Tensor | None = None,
    ) -> Tensor:
        """Update `x` (B, T, width) from itself, from `context` (B, T, width) and from `condition` (B, width).

        Sublayer i reads norms[i](x); its output goes through films[i] and is added to x.
        `mask` (T, T) holds for both attentions.
        """
        h = self.norms[0](x)
        x = x + self.films[0](self.self_attention(h, h, mask), condition)
        x = x + self.films[1](self.cross_attention(self.norms[1](x), context, mask), condition)
        return x + self.films[2](self.feed_forward(self.norms[2](x)), condition)
