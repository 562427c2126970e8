"""The shipped HFSQ against a cascade of vector-quantize-pytorch's FSQ layers, forward and backward."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes
from course_systems.reactdance.quantisers.fsq import codes_to_indices
from course_systems.reactdance.quantisers.hfsq import HFSQ
from course_tools.bench.timing import compared, peer_module, require_agreement, take_turns

SIZES = AutoencoderSizes()
TOKENS = 60  # the paper's window


class PeerHFSQ(nn.Module):
    """The library's FSQ for each stage of each group, with our weights.

    Its own GroupedResidualFSQ gives a group's stages one projection, so it cannot compute what ours does.
    """

    def __init__(self, ours: HFSQ) -> None:
        super().__init__()
        library = peer_module("vector_quantize_pytorch", "vector-quantize-pytorch")
        self.groups, self.stages = ours.groups, ours.stages
        self.layers = nn.ModuleList()
        for group in range(ours.groups):
            for stage in range(ours.stages):
                layer = library.FSQ(
                    list(SIZES.levels), SIZES.latent // ours.groups, projection_has_bias=False
                )
                layer.project_in.weight.data.copy_(ours.project_in[stage, group].T)
                layer.project_out.weight.data.copy_(ours.project_out[stage, group].T)
                self.layers.append(layer)

    def forward(self, v: Tensor) -> tuple[Tensor, Tensor]:
        """The latent (B, T, C), and indices (B, T, G, R)."""
        latents, indices, layers = [], [], iter(self.layers)
        for residual in v.chunk(self.groups, dim=-1):
            latent = torch.zeros_like(residual)
            for _ in range(self.stages):
                quantised, index = next(layers)(residual)
                residual, latent = residual - quantised, latent + quantised
                indices.append(index)
            latents.append(latent)
        return torch.cat(latents, dim=-1), torch.stack(indices, dim=-1).unflatten(-1, (self.groups, -1))


def quantise(hfsq: HFSQ, v: Tensor) -> tuple[Tensor, Tensor]:
    """The latent, and indices (B, T, G, R). Our training needs no indices, but the peer always makes them."""
    codes = hfsq.to_codes(v)
    return hfsq.to_latent(codes), codes_to_indices(codes.detach(), hfsq.levels)


def there_and_back(forward: Any, model: nn.Module, v: Tensor, upstream: Tensor) -> tuple[Tensor, ...]:
    """The latent, its indices, and the gradient at `v`. The weights' gradients are computed too."""
    latent, indices = forward(v)
    return latent, indices, torch.autograd.grad(latent, [v, *model.parameters()], upstream)[0]


def run(batches: tuple[int, ...] = (32, 256), rounds: int = 7) -> dict[str, Any]:
    ours = HFSQ(SIZES.latent, SIZES.groups, SIZES.stages, SIZES.levels, masking=False)
    peer, measured = PeerHFSQ(ours), {}
    for batch in batches:
        v, upstream = torch.randn(2, batch, TOKENS, SIZES.latent)
        v.requires_grad_()
        sides: dict[str, Any] = {
            "ours": partial(there_and_back, partial(quantise, ours), ours, v, upstream),
            "peer": partial(there_and_back, peer, peer, v, upstream),
        }
        # A number that falls on the edge between two codes may be rounded either way.
        pairs = zip(("latents", "indices", "gradients"), sides["ours"](), sides["peer"](), strict=True)
        errors = [require_agreement(f"HFSQ's {what}", mine, theirs, 0.01) for what, mine, theirs in pairs]
        measured[batch] = compared(take_turns(sides, rounds)) | {"difference": max(errors)}
    first, *others = batches
    return {"batch": first, **measured[first]} | {f"ratio_at_{b}": measured[b]["ratio"] for b in others}
