"""What the autoencoder is trained to get right. Taught in chapter 5."""

import torch
from torch import Tensor

from course_systems.reactdance.autoencoder.model import UNIT, MotionAutoencoder, reconstruct
from course_systems.reactdance.autoencoder.streams import split_streams


def stream_losses(error: Tensor, smoothness: float = 1.0, jerk: float = 0.0) -> dict[str, Tensor]:
    """`difference_losses` on the streams of an error (B, frames, 22, 3) in metres."""
    return difference_losses(list(split_streams(error / UNIT).values()), smoothness, jerk)


def difference_losses(errors: list[Tensor], smoothness: float = 1.0, jerk: float = 0.0) -> dict[str, Tensor]:
    """The paper's L1 on each stream's error (B, frames, channels), and on its first two differences in time."""
    weights = {"position": 3, "velocity": smoothness, "acceleration": smoothness}
    weights |= {"jerk": jerk} if jerk else {}
    return {
        name: weight * torch.stack([own.diff(n=order, dim=1).abs().mean() for own in errors]).sum()
        for order, (name, weight) in enumerate(weights.items())
    }


def autoencoder_losses(
    model: MotionAutoencoder, follower: Tensor, smoothness: float = 1.0, jerk: float = 0.0
) -> dict[str, Tensor]:
    """The paper's loss on windows (B, frames, 22, 3)."""
    rebuilt, latent_loss = reconstruct(model, follower)
    return {"latent": latent_loss} | stream_losses(rebuilt - follower, smoothness, jerk)
