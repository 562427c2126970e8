"""Muon (Jordan et al., 2024): momentum whose update of a matrix is made orthogonal, so no direction dominates it.

torch.optim.Muon needs torch 2.9, and always works in bfloat16, which many processors are slow at.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95


def orthogonalised(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """`matrices` (N, rows, columns) with their singular values taken to about 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT, dtype).mT
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.to(matrices.dtype)


class Muon(torch.optim.AdamW):
    """Muon for the `hidden` matrices, and AdamW for the other `parameters`. One learning rate suits both.

    `dtype` is that of the matrix products which make an update orthogonal.
    """

    def __init__(
        self,
        parameters: Sequence[nn.Parameter],
        hidden: Sequence[nn.Parameter],
        dtype: torch.dtype,
        **options: Any,
    ) -> None:
        super().__init__(parameters, **options)
        self.dtype = dtype
        shapes = dict.fromkeys(matrix.shape for matrix in hidden)
        self.alike = [[matrix for matrix in hidden if matrix.shape == shape] for shape in shapes]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrices in self.alike:  # those of one shape are made orthogonal together, which is quicker
            ahead = torch.stack([self.momentum(matrix) for matrix in matrices])
            flat = ahead.flatten(2)  # a convolution's kernel counts as one matrix
            size = 0.2 * max(flat.shape[1:]) ** 0.5  # that of a typical update by AdamW (Liu et al., 2025)
            for matrix, update in zip(matrices, orthogonalised(flat, self.dtype), strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update.reshape(matrix.shape), alpha=group["lr"] * size)
                matrix.grad = None  # so AdamW passes it over
        super().step()

    def momentum(self, matrix: nn.Parameter) -> Tensor:
        """Nesterov's momentum: the running mean of the gradients, as it would be a step later."""
        if not self.state[matrix]:  # AdamW loads no state that lacks a step
            self.state[matrix] = {"step": torch.zeros(()), "exp_avg": torch.zeros_like(matrix)}
        gradient = torch.zeros_like(matrix) if matrix.grad is None else matrix.grad
        mean = self.state[matrix]["exp_avg"].lerp_(gradient, 1 - MOMENTUM)
        return gradient.lerp(mean, MOMENTUM)
