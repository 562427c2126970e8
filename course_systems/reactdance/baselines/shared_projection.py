"""HFSQ with one projection for all of a group's stages. Taught in chapter 5.

Its later stages can only round the first more finely, so they hold rounding error, which no leader predicts.
"""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.reactdance.quantisers.fsq import bound, round_straight_through
from course_systems.reactdance.quantisers.hfsq import as_one_matrix, commitment_loss
from course_systems.reactdance.quantisers.masking import draw_code_mask, mask_code, mask_stages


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


def draw_kept_stages(codes: Tensor) -> Tensor:
    """`kept` (B, G): four times in five all the stages, and otherwise any number from 1 to R."""
    clips, _, groups, stages, _ = codes.shape
    some = torch.randint(1, stages + 1, (clips, groups), device=codes.device)
    return torch.where(torch.rand(clips, groups, device=codes.device) < 0.2, some, stages)


class SharedProjectionHFSQ(nn.Module):
    """The bottleneck of one body stream, in which one pair of matrices serves all of a group's stages."""

    levels: Tensor

    def __init__(
        self, channels: int, groups: int, stages: int, levels: tuple[int, ...], masking: bool
    ) -> None:
        super().__init__()
        self.groups, self.stages, self.masking = groups, stages, masking
        c, d = channels // groups, len(levels)
        self.project_in = nn.Parameter(torch.randn(groups, c, d) / c**0.5)
        self.project_out = nn.Parameter(torch.randn(groups, d, c))
        self.register_buffer("levels", torch.tensor(levels))

    def to_codes(self, v: Tensor) -> Tensor:
        """Codes (B, T, G, R, d) from the encoder's output (B, T, C)."""
        z = v @ as_one_matrix(self.project_in)  # (B, T, G * d)
        levels = self.levels.repeat(self.groups)  # channels are rounded one by one, so groups need no axis
        terms = residual_cascade(bound(z, levels) / (levels // 2), levels, self.stages)  # (B, T, R, G * d)
        return terms.unflatten(-1, (self.groups, -1)).transpose(-3, -2)

    def to_latent(self, codes: Tensor) -> Tensor:
        """The decoder's input (B, T, C) from codes (B, T, G, R, d), which need not lie on the grid."""
        return codes.sum(dim=-2).flatten(-2) @ as_one_matrix(self.project_out)

    def forward(self, v: Tensor, stages_on: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The latent (B, T, C) from the stages that `stages_on` (R,) leaves on, and the commitment loss."""
        codes = self.to_codes(v)
        latent = self.to_latent(codes if stages_on is None else codes * stages_on[:, None])
        loss = commitment_loss(v, latent)
        if self.training and self.masking:
            codes = mask_stages(codes, draw_kept_stages(codes), torch.randn_like(codes[..., 0, :]))
            latent = mask_code(self.to_latent(codes), draw_code_mask(latent), torch.randn_like(latent))
        return latent, loss
