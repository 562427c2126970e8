"""Residual vector quantisation (RVQ)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from course_lib.exercise import exercise

DECAY = 0.99  # of the moving averages that the codes follow
RARE = 0.02  # a code that is chosen less than this share of its due is started again


@exercise
def residual_quantise(v: Tensor, codebooks: Tensor) -> tuple[Tensor, Tensor]:
    """Describe vectors `v` (N, D) in stages, with `codebooks` (S, K, D).

    Each stage picks its code nearest to what the earlier stages have left over. Returns the running sums
    of the chosen codes (S, N, D), whose last entry is the result, and the codes' indices (S, N).
    """
    total, sums, indices = torch.zeros_like(v), [], []
    for codebook in codebooks:
        index = torch.cdist(v - total, codebook).argmin(dim=1)
        total = total + codebook[index]
        sums.append(total)
        indices.append(index)
    return torch.stack(sums), torch.stack(indices)


class RVQ(nn.Module):
    """Codes get no gradient. Each follows the mean of the vectors that choose it, and idle ones start again."""

    codebooks: Tensor
    usage: Tensor

    def __init__(self, stages: int, codes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("codebooks", torch.zeros(stages, codes, width))
        self.register_buffer("usage", torch.zeros(stages, codes))  # all idle, so all start on the first batch

    def forward(self, v: Tensor) -> tuple[Tensor, Tensor]:
        """`v` (N, D) quantised, with a straight-through gradient, and the loss that keeps it near its codes."""
        sums, indices = residual_quantise(v.detach(), self.codebooks)
        if self.training:
            self._update(v.detach() - torch.cat([torch.zeros_like(sums[:1]), sums[:-1]]), indices)
        return v + (sums[-1] - v).detach(), mse_loss(v.expand_as(sums), sums)

    def _update(self, residuals: Tensor, indices: Tensor) -> None:
        codes = self.usage.shape[1]
        means, counts = torch.zeros_like(self.codebooks), torch.zeros_like(self.usage)
        means.scatter_reduce_(
            1, indices[..., None].expand_as(residuals), residuals, "mean", include_self=False
        )
        counts.scatter_add_(1, indices, torch.ones_like(residuals[..., 0]))
        self.codebooks.lerp_(means, (1 - DECAY) * (counts[..., None] > 0))
        self.usage.lerp_(counts / indices.shape[1] * codes, 1 - DECAY)
        idle = self.usage < RARE
        self.codebooks[idle] = residuals[:, torch.randint(residuals.shape[1], (codes,))][idle]
        self.usage[idle] = 2 * RARE
