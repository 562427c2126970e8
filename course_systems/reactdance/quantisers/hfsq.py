"""Hierarchical FSQ: groups side by side, and in each a cascade from coarse to fine. Taught in chapter 5.

Shapes: B clips, T tokens, G groups, R stages, d channels in a code, c channels in a group, C = G * c.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.reactdance.quantisers.fsq import fsq
from course_systems.reactdance.quantisers.masking import draw_code_mask, mask_code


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


@exercise
def projected_cascade(v: Tensor, narrow: Tensor, widen: Tensor, levels: Tensor) -> Tensor:
    """Codes (..., R, d) for `v` (..., c), from a cascade in which each stage has maps of its own.

    Stage r narrows what is left of v by narrow[r] (c, d), and quantises that with `fsq`.
    Its code, widened by widen[r] (d, c), is then taken from what is left.
    """
    codes = []
    for down, up in zip(narrow, widen, strict=True):
        codes.append(fsq(v @ down, levels))
        v = v - codes[-1] @ up
    return torch.stack(codes, dim=-2)


def commitment_loss(v: Tensor, latent: Tensor) -> Tensor:
    """Pull the encoder's output and its quantised copy, both (B, T, C), towards each other."""
    return 0.02 * (F.mse_loss(v, latent.detach()) + F.mse_loss(latent, v.detach()))


class HFSQ(nn.Module):
    """The bottleneck of one body stream. Each stage of each group has its own projections, in and out."""

    levels: Tensor

    def __init__(
        self, channels: int, groups: int, stages: int, levels: tuple[int, ...], masking: bool
    ) -> None:
        super().__init__()
        self.groups, self.stages, self.masking = groups, stages, masking
        c, d = channels // groups, len(levels)
        basis, _ = torch.linalg.qr(torch.randn(groups, c, c))  # so the stages start at right angles
        directions = basis[..., torch.arange(stages * d) % c]  # (G, c, R * d)
        start = torch.stack(directions.split(d, dim=-1))
        self.project_in = nn.Parameter(start)  # (R, G, c, d)
        self.project_out = nn.Parameter(start.mT.contiguous().clone())  # (R, G, d, c)
        self.register_buffer("levels", torch.tensor(levels))

    def to_codes(self, v: Tensor) -> Tensor:
        """Codes (B, T, G, R, d) from the encoder's output (B, T, C)."""
        project_in = torch.stack([as_one_matrix(stage) for stage in self.project_in])  # (R, C, G * d)
        project_out = torch.stack([as_one_matrix(stage) for stage in self.project_out])  # (R, G * d, C)
        levels = self.levels.repeat(self.groups)  # channels are rounded one by one, so groups need no axis
        codes = projected_cascade(v, project_in, project_out, levels)  # (B, T, R, G * d)
        return codes.unflatten(-1, (self.groups, -1)).transpose(-3, -2)

    def to_latent(self, codes: Tensor) -> Tensor:
        """The decoder's input (B, T, C) from codes (B, T, G, R, d), which need not lie on the grid."""
        stages = self.project_out[: codes.shape[-2]]  # the finer ones may be left out
        project_out = torch.cat([as_one_matrix(stage) for stage in stages])  # (R * G * d, C)
        return codes.transpose(-3, -2).flatten(-3) @ project_out  # one product sums over the stages too

    def forward(self, v: Tensor, stages_on: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The latent (B, T, C) from the stages that `stages_on` (R,) leaves on, and the commitment loss."""
        codes = self.to_codes(v)
        if stages_on is not None:
            codes = codes * stages_on[:, None]
        latent = self.to_latent(codes)
        loss = commitment_loss(v, latent)
        if self.training and self.masking:  # code masking. Residual masking is done in the loss.
            mask = draw_code_mask(latent)
            chosen_clips = torch.rand_like(latent[:, :1, :1]) < 0.25  # of the half that `mask` touches
            noise = latent.detach().std() * torch.randn_like(latent)
            latent = mask_code(latent, mask & chosen_clips, noise)
        return latent, loss
