"""Hierarchical FSQ: groups side by side, and in each a cascade from coarse to fine. Taught in chapter 5.

Shapes: B clips, T tokens, G groups, R stages, d channels in a code, c channels in a group, C = G * c.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.duet.fsq import bound, round_straight_through
from course_lib.duet.masking import draw_code_mask, draw_kept_stages, mask_code, mask_stages
from course_lib.exercise import exercise


def snap(e: Tensor, levels: Tensor) -> Tensor:
    """The point of FSQ's grid nearest to `e` (..., d), with a straight-through gradient."""
    half = levels // 2
    steps = e * half
    on_grid = steps + (steps.clamp(-half, levels - 1 - half) - steps).detach()
    return round_straight_through(on_grid) / half


@exercise
def residual_cascade(e: Tensor, levels: Tensor, stages: int) -> Tensor:
    """Write `e` (..., d) as a sum of ever finer grid points, and return the terms (..., stages, d)."""
    terms = []
    for stage in range(stages):
        scale = (levels - 1.0) ** -stage  # (d,)
        q = scale * snap(e / scale, levels)
        terms.append(q)
        e = e - q.detach()
    return torch.stack(terms, dim=-2)


@exercise
def grouped_linear(x: Tensor, weight: Tensor) -> Tensor:
    """Multiply each group of `x` (..., G, i) by its own matrix in `weight` (G, i, o), giving (..., G, o)."""
    return torch.einsum("...gi,gio->...go", x, weight)


def as_one_matrix(weight: Tensor) -> Tensor:
    """The block-diagonal matrix (G * i, G * o) that does to flat vectors what `weight` (G, i, o) does to groups.

    Row k of any linear map's matrix is what the map makes of row k of the identity.
    """
    groups, inputs, _ = weight.shape
    identity = torch.eye(groups * inputs, dtype=weight.dtype, device=weight.device)
    return grouped_linear(identity.unflatten(-1, (groups, inputs)), weight).flatten(1)


class HFSQ(nn.Module):
    """The bottleneck of one body stream."""

    levels: Tensor

    def __init__(
        self, channels: int, groups: int, stages: int, levels: tuple[int, ...], masking: bool
    ) -> None:
        super().__init__()
        self.groups, self.stages, self.masking = groups, stages, masking
        c, d = channels // groups, len(levels)
        self.narrow = nn.Parameter(torch.randn(groups, c, d) / c**0.5)
        self.widen = nn.Parameter(torch.randn(groups, d, c))  # one matrix serves all of a group's stages
        self.register_buffer("levels", torch.tensor(levels))

    def to_codes(self, v: Tensor) -> Tensor:
        """Codes (B, T, G, R, d) from the encoder's output (B, T, C)."""
        z = v @ as_one_matrix(self.narrow)  # (B, T, G * d)
        levels = self.levels.repeat(self.groups)  # channels are rounded one by one, so groups need no axis
        terms = residual_cascade(bound(z, levels) / (levels // 2), levels, self.stages)  # (B, T, R, G * d)
        return terms.unflatten(-1, (self.groups, -1)).transpose(-3, -2)

    def to_latent(self, codes: Tensor) -> Tensor:
        """The decoder's input (B, T, C) from codes (B, T, G, R, d), which need not lie on the grid."""
        return codes.sum(dim=-2).flatten(-2) @ as_one_matrix(self.widen)

    def forward(self, v: Tensor, stages_on: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The latent (B, T, C) from the stages that `stages_on` (R,) leaves on, and the latent loss."""
        codes = self.to_codes(v)
        latent = self.to_latent(codes if stages_on is None else codes * stages_on[:, None])
        loss = 0.02 * (F.mse_loss(v, latent.detach()) + F.mse_loss(latent, v.detach()))
        if self.training and self.masking:
            codes = mask_stages(codes, draw_kept_stages(codes), torch.randn_like(codes[..., 0, :]))
            latent = mask_code(self.to_latent(codes), draw_code_mask(latent), torch.randn_like(latent))
        return latent, loss
