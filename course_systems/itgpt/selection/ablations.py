"""The parts of selection that chapter 18's comparisons can switch off. The shipped network has them all."""

import math

from torch import Tensor, nn

from course_systems.itgpt.additions.accents import Accents
from course_systems.itgpt.selection.sizes import SelectionSizes


class NoEmbedding(nn.Module):
    """Zeros (..., 1) for any indices (...)."""

    def forward(self, indices: Tensor) -> Tensor:
        return 0.0 * indices[..., None]


class NoTrust(nn.Module):
    """A logit (..., 1) of minus infinity for any vectors (..., width)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.new_full((*x.shape[:-1], 1), -math.inf)


def vote_embedding(sizes: SelectionSizes) -> nn.Module:
    return nn.Embedding(16, sizes.token_width) if sizes.echo else NoEmbedding()


def trust_head(sizes: SelectionSizes) -> nn.Module:
    return nn.Linear(sizes.width, 1) if sizes.echo else NoTrust()


def accents_head(sizes: SelectionSizes) -> Accents | None:
    return Accents(sizes.width, sizes.heads) if sizes.accents else None
