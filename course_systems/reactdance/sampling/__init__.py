"""Generating a dance of any length: BLC, LDCFG, and the sampler that joins them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "blc": ["aligned_positions", "denoise_blocks", "periodic_causal_mask"],
        "bvh": ["follow"],
        "follower": ["conditions", "draw_noise", "generate", "to_follower"],
        "ldcfg": ["Denoise", "guided_guess", "stage_dropout"],
        "solo": ["generate_solo"],
    },
)
