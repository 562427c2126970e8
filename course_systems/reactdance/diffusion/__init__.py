"""Latent diffusion: the schedule and DDIM, the denoiser, and the whole model that a checkpoint holds."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "ddim": ["Predictor", "add_noise", "cosine_schedule", "ddim_sample", "ddim_step"],
        "denoiser": ["Denoiser", "MUSIC_FEATURES"],
        "loading": ["load_duet"],
        "model": ["DuetModel"],
    },
)
