"""The study's autoencoders. They differ only in the bottleneck, which always passes as many numbers."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from course_lib.motion.skeleton import mirrored
from course_lib.motion.street import Solo
from course_lib.training.devices import chosen_device
from course_lib.training.loop import fit
from course_lib.training.run import History, Run
from course_lib.training.settings import Count, LoopSettings, Positive
from course_systems.reactdance.autoencoder.losses import difference_losses
from course_systems.reactdance.autoencoder.model import UNIT, MotionAutoencoder, reconstruct
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes
from course_systems.reactdance.autoencoder.streams import split_streams
from course_systems.reactdance.baselines.bottlenecks import Continuous, MaskedHFSQ, Variational
from course_systems.reactdance.data.motion_windows import FrameWindows
from course_systems.reactdance.data.windows import draw_windows
from course_systems.reactdance.experiments.solo_ablation.dances import excerpts_of
from course_systems.reactdance.metrics.accuracy import mpjpe
from course_systems.reactdance.quantisers.hfsq import HFSQ

Bottleneck = Literal["continuous", "VAE", "one FSQ", "HFSQ", "HFSQ with masking"]
KINDS = {"continuous": Continuous, "VAE": Variational, "HFSQ with masking": MaskedHFSQ}


@dataclass(frozen=True)
class AutoencoderSettings(LoopSettings):
    steps: Count = 5000
    batch: Count = 16
    learning_rate: Positive = 1e-2
    validate_every: Count = 500
    bottleneck: Bottleneck = "HFSQ with masking"
    # The paper's levels. With the shipped model's 31, rounding would hardly change a code.
    model: AutoencoderSizes = AutoencoderSizes(
        width=16, latent=32, groups=4, levels=(8, 5, 5, 5), masking=False
    )
    window: Count = 64  # frames
    stride: Count = 4  # frames between the starts of training windows


def build_autoencoder(settings: AutoencoderSettings, examples: Tensor) -> MotionAutoencoder:
    """An untrained autoencoder, centred on the poses `examples` (N, 22, 3)."""
    sizes = settings.model
    if not settings.bottleneck.startswith("HFSQ"):  # all the stages' channels, side by side in one
        sizes = replace(sizes, stages=1, levels=sizes.stages * sizes.levels)
    kind = KINDS.get(settings.bottleneck, HFSQ)
    model = MotionAutoencoder(sizes, examples)
    for part in model.parts.values():
        part.quantiser = kind(sizes.latent, sizes.groups, sizes.stages, sizes.levels, sizes.masking)
    return model


def split_losses(model: MotionAutoencoder, streams: dict[str, Tensor]) -> dict[str, Tensor]:
    """The paper's loss on windows that are already streams (B, frames, channels)."""
    errors, latent_losses = [], []
    for name, part in model.parts.items():
        latent, loss = part.quantiser(part.encode(streams[name]))
        errors.append((part.decode(latent) - streams[name]) / UNIT)
        latent_losses.append(loss)
    return {"latent": torch.stack(latent_losses).sum()} | difference_losses(errors)


def train_autoencoder(
    settings: AutoencoderSettings, solos: list[Solo], held_out: list[Solo], folder: Path
) -> tuple[MotionAutoencoder, History]:
    """Train on `solos` and their mirror images, or finish the run in `folder`. Validation is MPJPE, in mm."""
    device = chosen_device()
    dancers = [solo.joints for solo in solos]
    windows = FrameWindows(dancers + [mirrored(one) for one in dancers], settings.window, settings.stride)
    streams = split_streams(windows.frames.to(device))
    real = torch.stack([excerpt.joints for excerpt in excerpts_of(held_out)])

    def draw_batch(step: int) -> dict[str, Tensor]:
        rows = draw_windows(windows.starts, settings.window, settings.batch).to(device)
        return {name: stream[rows] for name, stream in streams.items()}

    def validate(model: MotionAutoencoder) -> dict[str, float]:
        return {"validation": mpjpe(reconstruct(model, real.to(device))[0].cpu(), real)}

    torch.manual_seed(settings.seed)
    model = build_autoencoder(settings, windows.frames)
    run = Run(folder, "ablation autoencoder", settings, resume=True)
    kernels = [weight for weight in model.parameters() if weight.ndim == 3]
    return model, fit(model, split_losses, draw_batch, settings, validate, run, device, kernels)
