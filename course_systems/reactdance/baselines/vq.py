"""Vector quantisation with a learned codebook: what FSQ and HFSQ are compared with. Taught in chapter 4."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_systems.reactdance.quantisers.fsq import Quantised


@exercise
def nearest_code(v: Tensor, codebook: Tensor) -> Tensor:
    """For each vector in `v` (N, C), the index of the closest row of `codebook` (K, C), as int64 (N,)."""
    return torch.cdist(v, codebook).argmin(dim=1)


class VQ(nn.Module):
    """The bottleneck of a VQ-VAE (van den Oord et al., 2017), with none of the later remedies."""

    def __init__(self, channels: int, size: int, spread: float) -> None:
        """`spread` is the standard deviation of the codes before training."""
        super().__init__()
        self.codebook = nn.Parameter(spread * torch.randn(size, channels))  # (K, C)

    def forward(self, v: Tensor) -> Quantised:
        indices = nearest_code(v.flatten(0, -2), self.codebook).reshape(v.shape[:-1])
        chosen = self.codebook[indices]  # (..., C)
        # The first term moves the chosen codes to the vectors; the second holds the vectors near them.
        loss = F.mse_loss(chosen, v.detach()) + 0.25 * F.mse_loss(v, chosen.detach())
        return Quantised(v + (chosen - v).detach(), indices, loss)


class ResidualVQ(nn.Module):
    """A cascade of VQs, each given what the ones before it missed. It stands where an `HFSQ` would."""

    def __init__(self, channels: int, size: int, stages: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(VQ(channels, size, spread=0.5 / 4**stage) for stage in range(stages))

    def forward(self, v: Tensor, stages_on: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The sum (B, T, C) of the stages that `stages_on` (R,) leaves on, and the codebooks' loss."""
        residual, total, loss = v, torch.zeros_like(v), v.new_zeros(())
        for index, stage in enumerate(self.stages):
            vectors, _, stage_loss = stage(residual)
            residual, loss = residual - vectors.detach(), loss + stage_loss
            total = total + vectors.detach() * (1 if stages_on is None else stages_on[index])
        return v + (total - v).detach(), loss

    def to_codes(self, v: Tensor) -> Tensor:
        raise CourseError(
            "This autoencoder has learned codebooks, and diffusion and the hierarchy loss need HFSQ's codes. "
            "Train one with model.quantiser=hfsq; or, to train this one by itself, set hierarchy=0."
        )
