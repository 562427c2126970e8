"""The motion autoencoder: for each body stream an encoder, an HFSQ and a decoder. Taught in chapter 5."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.reactdance.additions.linear_skip import with_linear_skips
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN, decoder, encoder
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes, build_quantiser
from course_systems.reactdance.autoencoder.streams import STREAM_CHANNELS, join_streams, split_streams

UNIT = 0.2  # metres. The networks count in these, so that their numbers are of order 1.


class StreamAutoencoder(nn.Module):
    mean: Tensor

    def __init__(self, channels: int, sizes: AutoencoderSizes) -> None:
        super().__init__()
        self.encoder: nn.Module = encoder(channels, sizes.width, sizes.latent, sizes.dilations)
        self.decoder: nn.Module = decoder(channels, sizes.width, sizes.latent, sizes.dilations)
        if sizes.shortcut:
            self.encoder, self.decoder = with_linear_skips(self.encoder, self.decoder, channels, sizes.latent)
        self.quantiser: Any = build_quantiser(sizes)  # an HFSQ
        self.register_buffer("mean", torch.zeros(channels))

    def encode(self, stream: Tensor) -> Tensor:
        """(B, frames, channels) in metres -> (B, tokens, C). The last frame is held to fill the last token."""
        x = ((stream - self.mean) / UNIT).mT  # (B, channels, frames)
        x = F.pad(x, (0, -x.shape[-1] % FRAMES_PER_TOKEN), mode="replicate")
        return self.encoder(x).mT

    def decode(self, latent: Tensor) -> Tensor:
        """(B, tokens, C) -> (B, 4 * tokens, channels) in metres."""
        return self.decoder(latent.mT).mT * UNIT + self.mean


class MotionAutoencoder(nn.Module):
    """`parts` maps "up", "down" and "tr" to a `StreamAutoencoder` each."""

    def __init__(self, sizes: AutoencoderSizes, examples: Tensor | None = None) -> None:
        """`examples` (N, 22, 3) are training poses, whose mean the networks then need not learn."""
        super().__init__()
        self.sizes = sizes
        self.parts = {name: StreamAutoencoder(channels, sizes) for name, channels in STREAM_CHANNELS.items()}
        for name, part in self.parts.items():
            self.add_module(name, part)
            if examples is not None:
                part.mean.copy_(split_streams(examples)[name].mean(0))

    def encode(self, follower: Tensor) -> Tensor:
        """(B, frames, 22, 3) in the leader's frame -> codes (B, tokens, 3 streams, G, R, d)."""
        streams = split_streams(follower)
        codes = [part.quantiser.to_codes(part.encode(streams[name])) for name, part in self.parts.items()]
        return torch.stack(codes, dim=2)

    def decode(self, codes: Tensor) -> Tensor:
        """The inverse of `encode`, as nearly as the codes allow."""
        streams = {}
        for (name, part), stream_codes in zip(self.parts.items(), codes.unbind(2), strict=True):
            streams[name] = part.decode(part.quantiser.to_latent(stream_codes))
        return join_streams(streams)


@exercise
def reconstruct(
    model: MotionAutoencoder, follower: Tensor, stages_on: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Send `follower` (B, frames, 22, 3), in the leader's frame, through the whole autoencoder.

    Returns the rebuilt follower, of the same shape, and the sum of the three quantisers' losses.
    `stages_on` (R,) holds a 1 or a 0 for each stage, and goes to the quantisers as it is.
    """
    rebuilt, loss = {}, follower.new_zeros(())
    for name, stream in split_streams(follower).items():
        part = model.parts[name]
        latent, quantiser_loss = part.quantiser(part.encode(stream), stages_on)  # (B, tokens, C)
        rebuilt[name] = part.decode(latent)[:, : follower.shape[1]]
        loss = loss + quantiser_loss
    return join_streams(rebuilt), loss
