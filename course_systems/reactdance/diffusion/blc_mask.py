"""What a token may see under BLC, and where it is told that it is. Taught in chapter 7."""

import torch
from torch import Tensor

from course_lib.exercise import exercise


@exercise
def periodic_causal_mask(length: int, block: int) -> Tensor:
    """The Boolean mask (length, length) in which token i sees token j only if they share a block and j <= i."""
    i, j = torch.arange(length)[:, None], torch.arange(length)[None, :]
    return (i // block == j // block) & (j <= i)


@exercise
def aligned_positions(length: int, block: int) -> Tensor:
    """Each token's position within its own block, as int64 (length,)."""
    return torch.arange(length) % block
