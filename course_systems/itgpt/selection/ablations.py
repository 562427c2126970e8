"""Selection without our additions, for the comparisons of chapter 18. The shipped network has both."""

import math

from torch import Tensor, nn

from course_systems.itgpt.selection.sizes import SelectionSizes


class NoEmbedding(nn.Module):
    """Zeros (..., 1) for any indices (...)."""

    def forward(self, indices: Tensor) -> Tensor:
        return 0.0 * indices[..., None]


class NoTrust(nn.Module):
    """A logit (..., 1) of minus infinity for any vectors (..., width)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.new_full((*x.shape[:-1], 1), -math.inf)


def ablate(model: nn.Module, sizes: SelectionSizes) -> None:
    """Take out of a new network whatever `sizes` switches off."""
    if not sizes.echo:
        model.add_module("voted_state", NoEmbedding())
        model.add_module("trust", NoTrust())
    if not sizes.accents:
        model.add_module("accents", None)
