"""The transformer that predicts a follower's clean codes from noisy ones. Taught in chapter 6.

Shapes: B clips, T tokens, R stages, D numbers in a stage of a token, W the transformer's width.
"""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_lib.nn.transformer import sinusoidal_positions
from course_systems.reactdance.additions.gate import gated_guess
from course_systems.reactdance.additions.local_block import LocalBlock
from course_systems.reactdance.conditions.music import MUSIC_FEATURES
from course_systems.reactdance.diffusion.blc_mask import aligned_positions, periodic_causal_mask


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A linear layer whose output is zero until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Denoiser(nn.Module):
    def __init__(
        self,
        stages: int,
        channels: int,
        width: int,
        layers: int,
        heads: int,
        leader_width: int = 96,
        causal: bool = True,
        block: type[LocalBlock] = LocalBlock,
    ) -> None:
        super().__init__()
        self.width, self.causal = width, causal
        self.embed = nn.Linear(stages * channels, width)
        self.time_mlp = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.music_mlp = nn.Sequential(nn.Linear(MUSIC_FEATURES, width), nn.SiLU(), nn.Linear(width, width))
        self.blocks = nn.ModuleList(block(width, heads, causal) for _ in range(layers))
        self.unembed = nn.Sequential(nn.LayerNorm(width), zero_linear(width, stages * channels))
        self.project_leader = nn.Linear(leader_width, width)
        self.log_variance = nn.Sequential(nn.SiLU(), zero_linear(width, stages * channels))

    def forward(self, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor) -> Tensor:
        """Denoise clips that are each one of BLC's blocks: positions count from 0, and the mask is causal."""
        tokens = noisy.shape[1]
        positions = aligned_positions(tokens, tokens).to(noisy.device)
        mask = periodic_causal_mask(tokens, tokens).to(noisy.device)
        return self.predict(noisy, t, leader, music, positions, mask)

    def predict(
        self, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, positions: Tensor, mask: Tensor
    ) -> Tensor:
        """The x0 prediction (B, T, R, D) for `noisy` (B, T, R, D) at times `t` (B,).

        leader: (B, T, leader_width), already encoded. music: (B, T, 54). positions: (T,). mask: (T, T).
        """
        if not self.causal:
            mask = mask | mask.T
        # The music enters at every token, beside the leader. Its mean, which cannot place a beat, is left out.
        context = self.project_leader(leader) + self.music_mlp(music)  # (B, T, W)
        mean = self.transformer(noisy, t, context, torch.zeros_like(music), positions, mask)

        time = self.time_mlp(sinusoidal_positions(1000 * t, self.width))  # (B, W)
        log_variance = self.log_variance(context + time[:, None]).reshape(noisy.shape)
        variance = log_variance.float().clamp(-8, 4).exp()
        return gated_guess(noisy, t, mean.float(), variance)

    @exercise(name="denoiser_predict")
    def transformer(
        self, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, positions: Tensor, mask: Tensor
    ) -> Tensor:
        """Guess the clean latent (B, T, R, D) from `noisy` (B, T, R, D) at times `t` (B,).

        leader: (B, T, W), already encoded. music: (B, T, 54). positions: (T,). mask: (T, T).
        """
        time = self.time_mlp(sinusoidal_positions(1000 * t, self.width))  # (B, W)
        condition = time + self.music_mlp(music.mean(dim=1))
        context = leader + sinusoidal_positions(positions, self.width)  # (B, T, W)
        x = self.embed(noisy.flatten(2)) + context
        for block in self.blocks:
            x = block(x, context, condition, mask)
        return self.unembed(x).reshape(noisy.shape)
