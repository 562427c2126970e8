"""All of ReactDance's networks and normalisers, as the one module that a checkpoint holds."""

from collections.abc import Callable

import torch
from einops import rearrange
from torch import Tensor, nn

from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.conditions.beat import PHASE, beat_phase
from course_systems.reactdance.conditions.leader import LEADER_FEATURES, LeaderEncoder
from course_systems.reactdance.conditions.music import MUSIC_FEATURES
from course_systems.reactdance.conditions.tokens import Standardiser, in_tokens
from course_systems.reactdance.diffusion.denoiser import Denoiser
from course_systems.reactdance.diffusion.sizes import DuetSizes, build_denoiser


class LatentDiffusion(nn.Module):
    """A frozen autoencoder, a denoiser of its codes, and the encoder of the condition that steers the dance."""

    def __init__(
        self,
        sizes: DuetSizes,
        autoencoder: MotionAutoencoder,
        condition_encoder: nn.Module,
        denoiser: Denoiser,
    ) -> None:
        super().__init__()
        self.sizes = sizes
        self.stages, self.channels = sizes.autoencoder.stages, sizes.channels  # R and D
        self.autoencoder = autoencoder.requires_grad_(False)
        self.condition_encoder = condition_encoder
        self.denoiser = denoiser
        self.music_norm = Standardiser(MUSIC_FEATURES)
        self.code_norm = Standardiser(self.stages * self.channels)

    def flat_codes(self, follower: Tensor) -> Tensor:
        """A follower (B, frames, 22, 3) in the leader's frame -> HFSQ's codes (B, T, R * D), stage by stage."""
        return rearrange(self.autoencoder.encode(follower), "b t stream g r d -> b t (r stream g d)")

    def standardise(self, codes: Tensor) -> Tensor:
        """Flat codes (..., R * D) -> the latent (..., R, D) that is diffused."""
        return self.code_norm(codes).unflatten(-1, (self.stages, -1))

    def encode(self, follower: Tensor) -> Tensor:
        """A follower (B, frames, 22, 3) in the leader's frame -> the latent (B, T, R, D)."""
        return self.standardise(self.flat_codes(follower))

    def decode(self, latent: Tensor) -> Tensor:
        """The latent (B, T, R, D) -> a follower (B, 4 * T, 22, 3) in the leader's frame. Nothing is rounded."""
        flat = self.code_norm.inverse(latent.flatten(2))
        axes = {"r": self.stages, "stream": 3, "g": self.sizes.autoencoder.groups}
        return self.autoencoder.decode(rearrange(flat, "b t (r stream g d) -> b t stream g r d", **axes))

    @property
    def hears_timbre(self) -> bool:
        """Whether it needs all of `music_features`. If not, the quicker `beat_features` give the same dance."""
        return self.sizes.timbre

    def encode_music(self, music: Tensor, first_beat: int = 0) -> Tensor:
        """`music_features` (frames, 54), NaN where nothing plays -> the denoiser's `music` (T, 54)."""
        heard = torch.zeros_like(music)
        if self.sizes.timbre:
            heard = self.music_norm(music).clamp(-4, 4).nan_to_num()
        if self.sizes.phase:
            heard[:, PHASE] = beat_phase(music[:, -1], first_beat)
        return in_tokens(heard).mean(1)


class DuetModel(LatentDiffusion):
    """ReactDance: the condition is the leader's motion."""

    def __init__(
        self,
        sizes: DuetSizes,
        denoiser: Callable[..., Denoiser] | None = None,
        autoencoder: Callable[..., MotionAutoencoder] | None = None,
    ) -> None:
        """`denoiser` and `autoencoder` are classes of your own, built with the same arguments as the course's."""
        super().__init__(
            sizes,
            (autoencoder or MotionAutoencoder)(sizes.autoencoder),
            LeaderEncoder(LEADER_FEATURES, sizes.leader_width, sizes.dilations, sizes.dropout),
            build_denoiser(sizes, denoiser),
        )
        self.leader_norm = Standardiser(LEADER_FEATURES)

    def encode_leader(self, features: Tensor) -> Tensor:
        """`leader_features` in tokens (B, T, 4, 69) -> the denoiser's `leader` (B, T, leader_width)."""
        return self.condition_encoder(self.leader_norm(features))
