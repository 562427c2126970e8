"""A transformer block that first mixes each token with two neighbours, which attention is slow to find."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.nn.transformer import TransformerBlock


class LocalBlock(nn.Module):
    """A `causal` block mixes in the two tokens before each. Any other mixes in the one on either side."""

    def __init__(self, width: int, heads: int, causal: bool) -> None:
        super().__init__()
        self.transformer = TransformerBlock(width, heads)  # self-attention, cross-attention and an MLP
        self.offsets = (1, 2) if causal else (1, -1)  # how many tokens back each neighbour lies
        self.local = nn.Linear(2 * width, width)

    def forward(self, x: Tensor, context: Tensor, condition: Tensor, mask: Tensor | None = None) -> Tensor:
        """Update `x` (B, T, W) from `context` (B, T, W) and `condition` (B, W), under `mask` (T, T)."""
        h = F.layer_norm(x, x.shape[-1:])
        tokens = torch.arange(x.shape[1], device=x.device)
        neighbours = []
        for offset in self.offsets:
            other = (tokens - offset) % len(tokens)
            visible = other == tokens - offset  # (T,): false where the roll wraps round
            if mask is not None:
                visible = visible & mask[tokens, other]
            neighbours.append(h.roll(offset, dims=1) * visible[:, None])
        x = x + self.local(torch.cat(neighbours, dim=-1))
        return self.transformer(x, context, condition, mask)
