"""Progressive masking: damage done to HFSQ's codes in training, on purpose. Taught in chapter 5."""

import torch
from torch import Tensor

from course_lib.exercise import exercise


@exercise
def mask_stages(codes: Tensor, kept: Tensor, noise: Tensor) -> Tensor:
    """Residual masking of `codes` (B, T, G, R, d). Returns new codes of that shape.

    kept: (B, G), how many of its first stages each clip's group keeps. The later ones become zero.
    noise: (B, T, G, d), standard normal. 0.01 times it is added to the first stage only.
    """
    stage = torch.arange(codes.shape[3], device=codes.device)[:, None]  # (R, 1)
    on = stage < kept[:, None, :, None, None]  # (B, 1, G, R, 1)
    return codes * on + 0.01 * noise[:, :, :, None] * (stage == 0)


def mask_code(latent: Tensor, mask: Tensor, noise: Tensor) -> Tensor:
    """Code masking: `noise` takes the place of `latent` wherever `mask` is true. All are (B, T, C)."""
    return torch.where(mask, noise, latent)


def draw_code_mask(latent: Tensor) -> Tensor:
    """`mask` (B, T, C): a tenth of the numbers, in half of the clips. The rest show the decoder clean input."""
    return (torch.rand_like(latent) < 0.1) & (torch.rand_like(latent[:, :1, :1]) < 0.5)
