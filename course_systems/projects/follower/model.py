"""An autoencoder, and a denoiser of its latent.

Axes: B windows, T frames, T / 4 tokens, C channels of a token.
"""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_lib.nn.transformer import sinusoidal_positions
from course_systems.reactdance.quantisers.fsq import fsq


@exercise
def follower_model() -> nn.Module:
    """A new model, for any T that is a multiple of 4, with four methods. All that it learns is in its state_dict.

    measure(leads, follows): keep what it needs to standardise these, which are (N, 69) and (N, 66).
    encode(follows): (B, T, 66) in metres, to a latent (B, T / 4, C) whose numbers are of about unit size.
    decode(latent): back again, to metres.
    denoise(noisy, t, leads): a guess at the clean latent, from a noisy one, its times (B,) and the leads (B, T, 69).
    """

    class Standardiser(nn.Module):
        mean: Tensor
        spread: Tensor

        def __init__(self, size: int) -> None:
            super().__init__()
            self.register_buffer("mean", torch.zeros(size))
            self.register_buffer("spread", torch.ones(size))

        def forward(self, x: Tensor) -> Tensor:
            return (x - self.mean) / self.spread

    class Block(nn.Module):
        """Mixes each token with its neighbours, `reach` away. A condition may scale and shift its input."""

        def __init__(self, width: int, reach: int, dropout: float = 0.0) -> None:
            super().__init__()
            self.norm, self.film = nn.LayerNorm(width), nn.Linear(32, 2 * width) if dropout else None
            self.mix = nn.Conv1d(width, width, 3, padding=reach, dilation=reach, padding_mode="replicate")
            self.out = nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Linear(width, width))

        def forward(self, x: Tensor, condition: Tensor | None = None) -> Tensor:
            h = self.norm(x)
            if self.film:
                scale, shift = self.film(condition)[:, None].chunk(2, dim=2)
                h = h * (1 + scale) + shift
            return x + self.out(self.mix(h.mT).mT)

    class Follower(nn.Module):
        def __init__(self, width: int = 112, channels: int = 40) -> None:
            super().__init__()
            self.leads, self.follows = Standardiser(69), Standardiser(66)
            self.encoder = nn.Sequential(
                nn.Linear(4 * 66, width), Block(width, 1), nn.Linear(width, channels)
            )
            self.decoder = nn.Sequential(
                nn.Linear(channels, width), Block(width, 1), nn.Linear(width, 4 * 66)
            )
            self.see = nn.Sequential(nn.Linear(4 * 69, width), nn.GELU(), nn.Linear(width, width))
            self.embed = nn.Linear(channels, width)
            self.blocks = nn.ModuleList(Block(width, reach, 0.1) for reach in (1, 2, 4, 8, 1))
            self.unembed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, channels))
            self.copying = nn.Linear(32, channels)

        def measure(self, leads: Tensor, follows: Tensor) -> None:
            for standardiser, values in ((self.leads, leads), (self.follows, follows)):
                standardiser.mean.copy_(values.mean(dim=0))
                standardiser.spread.copy_(values.std(dim=0) + 0.01)

        def encode(self, follows: Tensor) -> Tensor:
            tokens = self.encoder(self.follows(follows).reshape(len(follows), -1, 4 * 66))
            return 2 * fsq(tokens / 2, torch.full(tokens.shape[-1:], 31, device=tokens.device))

        def decode(self, latent: Tensor) -> Tensor:
            standard = self.decoder(latent).reshape(len(latent), -1, 66)
            return standard * self.follows.spread + self.follows.mean

        def denoise(self, noisy: Tensor, t: Tensor, leads: Tensor) -> Tensor:
            time = sinusoidal_positions(100 * t, 32)
            x = self.embed(noisy) + self.see(self.leads(leads).reshape(len(leads), -1, 4 * 69))
            for block in self.blocks:
                x = block(x, time)
            return self.unembed(x) + self.copying(time)[:, None] * noisy

    return Follower()
