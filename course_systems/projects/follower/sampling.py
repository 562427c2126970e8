"""Sampling a dance: whole, from a given beginning by inpainting, or live in blocks."""

from typing import Any

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.reactdance.conditions.leader import leader_features
from course_systems.reactdance.data.frame import leader_frame, to_world
from course_systems.reactdance.diffusion.ddim import ddim_sample


@exercise
def sample_follower(model: Any, lead: Tensor, seed: int) -> Tensor:
    """A follow (T, 66) for a `lead` (T, 69) of any length, even one that is no multiple of 4. The seed decides it."""
    leads = torch.cat([lead, lead[-1:].expand(-len(lead) % 4, -1)])[None]
    with torch.no_grad():
        shape = model.encode(torch.zeros(1, leads.shape[1], 66)).shape
        noise = torch.randn(shape, generator=torch.Generator().manual_seed(seed))
        latent = ddim_sample(lambda noisy, t: model.denoise(noisy, t, leads), noise, 12)
        return model.decode(latent)[0, : len(lead)]


@exercise
def continue_follower(model: Any, lead: Tensor, begun: Tensor, seed: int) -> Tensor:
    """A follow (T, 66) for `lead` (T, 69) that goes on from `begun` (K, 66). T and K are multiples of 4, and K < T.

    At every step of the sampler, the guess at the first K / 4 tokens is replaced by the latent of `begun`.
    """
    with torch.no_grad():
        known = model.encode(begun[None])  # (1, K / 4, C)

        def predict(noisy: Tensor, t: Tensor) -> Tensor:
            guess = model.denoise(noisy, t, lead[None])
            return torch.cat([known, guess[:, known.shape[1] :]], dim=1)

        generator = torch.Generator().manual_seed(seed)
        noise = torch.randn(1, len(lead) // 4, known.shape[2], generator=generator)
        return model.decode(ddim_sample(predict, noise, 12))[0]


@exercise
def follow_live(model: Any, lead: Tensor, block: int, overlap: int, seed: int) -> Tensor:
    """A follow (T, 66), made `block` frames at a time, with no sight of the lead beyond the block in hand.

    Each block but the first continues the last `overlap` frames that she has danced, which do not change. T, `block`
    and `overlap` are multiples of 4, and 0 < overlap <= block. No two blocks have the same seed.
    """
    danced = sample_follower(model, lead[:block], seed)
    for start in range(block, len(lead), block):
        seen = lead[start - overlap : start + block]
        more = continue_follower(model, seen, danced[-overlap:], seed + start)
        danced = torch.cat([danced, more[overlap:]])
    return danced


def dance_for(model: nn.Module, leader: Tensor, seed: int = 0) -> Tensor:
    """The model's follower (T, 22, 3) in the world, for a leader (T, 22, 3)."""
    frame = leader_frame(leader)
    return to_world(sample_follower(model, leader_features(leader, frame), seed).unflatten(1, (22, 3)), frame)
