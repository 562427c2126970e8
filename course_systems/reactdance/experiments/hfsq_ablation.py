"""`course ablate hfsq`: the shipped autoencoder beside one trained without progressive masking."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib.motion.couples import load_couples
from course_lib.motion.skeleton import centred
from course_lib.training.harness import train_variants
from course_systems.reactdance import train_hfsq
from course_systems.reactdance.autoencoder.loading import load_autoencoder
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.data.frame import follower_in_frame
from course_systems.reactdance.diffusion.loading import load_first_duet
from course_systems.reactdance.metrics.accuracy import mpjpe
from course_systems.reactdance.metrics.reconstruction import (
    fast_motion_kept,
    mean_pose_error,
    reconstruction_error,
)

NOISE = (0.0, 0.05, 0.1, 0.15, 0.2)  # standard deviations; a first stage's codes lie between -1 and 1


def unmasked_autoencoder(runs: Path, preset: str) -> Path:
    """Train the autoencoder without masking, or finish doing so, and return its file."""
    settings = train_hfsq.PRESETS[preset]
    unmasked = replace(settings, hierarchy=0.0, model=replace(settings.model, masking=False))
    return train_variants(train_hfsq.train, {"no masking": unmasked}, runs, "hfsq")["no masking"]


@torch.no_grad()
def error_with_noisy_codes(model: MotionAutoencoder, followers: list[Tensor], noise: float) -> float:
    """The pelvis-centred error in mm when Gaussian noise is added to the first stage's codes."""
    generator, rebuilt = torch.Generator().manual_seed(0), []
    for follower in followers:
        codes = model.encode(follower[None])
        codes[..., 0, :] += noise * torch.randn(codes[..., 0, :].shape, generator=generator)
        rebuilt.append(model.decode(codes)[0, : len(follower)])
    return mpjpe(centred(torch.cat(rebuilt)), centred(torch.cat(followers)))


def ablate_hfsq(runs: Path, preset: str) -> dict[str, Any]:
    train, test = ([follower_in_frame(c) for c in load_couples(split)] for split in ("train", "test"))
    models = {
        "with masking": load_autoencoder(),
        "without masking": load_autoencoder(unmasked_autoencoder(runs, preset)),
        "first attempt": load_first_duet().autoencoder,
    }
    return {
        "mean pose": mean_pose_error(train, test),
        "noise": NOISE,
        "models": {
            name: {
                "both stages": reconstruction_error(model, test),
                "first stage": reconstruction_error(model, test, torch.tensor([1.0, 0.0])),
                "fast motion kept": fast_motion_kept(model, test),
                "noisy codes": [error_with_noisy_codes(model, test, noise) for noise in NOISE],
            }
            for name, model in models.items()
        },
    }
