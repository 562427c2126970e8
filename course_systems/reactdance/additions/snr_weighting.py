"""SNR weighting: errors are small at low noise, where a movement gets its finish, so they count for more."""

from torch import Tensor

from course_systems.reactdance.diffusion.ddim import cosine_schedule
from course_systems.reactdance.losses import latent_loss


def snr_weight(t: Tensor) -> Tensor:
    """About 1 + SNR at times `t` (any shape), capped at 100."""
    return 1 / (1.01 - cosine_schedule(t))


def snr_weighted_loss(
    prediction: Tensor, clean: Tensor, stage_weights: Tensor, t: Tensor, power: float
) -> Tensor:
    """`latent_loss` on (B, T, R, D), with each clip's squared error weighted by snr_weight(t) ** power."""
    scale = snr_weight(t)[:, None, None, None] ** (power / 2)
    return latent_loss(scale * prediction, scale * clean, stage_weights)
