"""The study's denoisers: the solo's network, small, told only a style and the beat, with a loss on the latent alone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from course_lib.motion.skeleton import mirrored
from course_lib.motion.street import Solo
from course_lib.training.devices import chosen_device
from course_lib.training.loop import fit
from course_lib.training.run import History, Run
from course_lib.training.settings import Count, LoopSettings, NonNegative, Positive, Precision, Share
from course_systems.reactdance.additions.snr_weighting import snr_weighted_loss
from course_systems.reactdance.additions.solo.model import SoloBlock
from course_systems.reactdance.additions.solver import shifted_time
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.conditions.music import beat_flags
from course_systems.reactdance.data.duet_windows import measure_codes
from course_systems.reactdance.data.solos import STYLES
from course_systems.reactdance.data.windows import draw_windows, window_starts
from course_systems.reactdance.diffusion.ddim import add_noise
from course_systems.reactdance.diffusion.denoiser import Denoiser
from course_systems.reactdance.diffusion.model import LatentDiffusion
from course_systems.reactdance.diffusion.sizes import DuetSizes
from course_systems.reactdance.sampling.ldcfg import drop_condition

VALIDATION_BATCHES = 6
TIME_SHIFT = 2.0  # more of the training is at high noise, where large movements are settled


@dataclass(frozen=True)
class DenoiserSettings(LoopSettings):
    steps: Count = 4000
    batch: Count = 32
    learning_rate: Positive = 8e-3
    weight_decay: NonNegative = 0.05
    validate_every: Count = 400
    precision: Precision = "auto"
    width: Count = 96
    layers: Count = 2
    heads: Count = 2
    stride: Count = 1  # tokens between the starts of training windows
    condition_dropout: Share = 0.2


class Tokens(NamedTuple):
    """Each field starts with (tokens,) in the data set and with (B, T) in a batch."""

    codes: Tensor  # (R * D,), before they are standardised
    style: Tensor  # (), an index into STYLES
    music: Tensor  # (54,), the beat's phase


class TokenWindows:
    """Solos and their mirror images, encoded once and laid end to end, and the windows that can be cut from them."""

    @torch.no_grad()
    def __init__(self, model: LatentDiffusion, solos: list[Solo], stride: int, device: torch.device) -> None:
        takes = []
        for solo in solos:
            music = model.encode_music(beat_flags(solo.beats, len(solo.joints)))
            style = torch.full((len(music),), STYLES.index(solo.style))
            both = model.flat_codes(torch.stack([solo.joints, mirrored(solo.joints)]))
            takes += [Tokens(codes, style, music) for codes in both]
        self.tokens = Tokens(*(torch.cat(field).to(device) for field in zip(*takes, strict=True)))
        self.block = model.sizes.block
        self.starts = window_starts([len(take.codes) for take in takes], self.block, stride)

    def draw(self, count: int) -> Tokens:
        rows = draw_windows(self.starts, self.block, count).to(self.tokens.codes.device)
        return Tokens(*(field[rows] for field in self.tokens))


def build_model(settings: DenoiserSettings, autoencoder: MotionAutoencoder) -> LatentDiffusion:
    """An untrained denoiser of the codes of `autoencoder`."""
    sizes = DuetSizes(settings.width, settings.layers, settings.heads, causal=False, leader_width=16)
    sizes = replace(sizes, autoencoder=autoencoder.sizes)
    shape = (sizes.autoencoder.stages, sizes.channels, sizes.width, sizes.layers, sizes.heads)
    denoiser = Denoiser(*shape, sizes.leader_width, sizes.causal, SoloBlock)
    return LatentDiffusion(sizes, autoencoder, nn.Embedding(len(STYLES), sizes.leader_width), denoiser)


def denoising_loss(
    model: LatentDiffusion, batch: Tokens, noise: Tensor, t: Tensor, dropped: Tensor
) -> Tensor:
    """The loss at times `t` (B,), with `noise` (B, T, R * D). The clips that are `dropped` (B,) have no conditions."""
    t = shifted_time(t, TIME_SHIFT)
    clean = model.standardise(batch.codes)  # (B, T, R, D)
    style = drop_condition(model.condition_encoder(batch.style), dropped)
    music = drop_condition(batch.music, dropped)
    prediction = model.denoiser(add_noise(clean, noise.view_as(clean), t), t, style, music)
    return snr_weighted_loss(prediction, clean, clean.new_ones(model.stages), t, power=0.5)


def train_denoiser(
    settings: DenoiserSettings,
    autoencoder: MotionAutoencoder,
    solos: list[Solo],
    held_out: list[Solo],
    folder: Path,
) -> tuple[LatentDiffusion, History]:
    """Train on `solos`, or finish the run in `folder`. Validation is the loss on fixed windows and noise."""
    device = chosen_device()
    torch.manual_seed(settings.seed)
    model = build_model(settings, autoencoder)
    windows = TokenWindows(model, solos, settings.stride, device)
    measure_codes(model, windows.tokens.codes.cpu())

    torch.manual_seed(0)
    fixed = TokenWindows(model, held_out, 1, device).draw(VALIDATION_BATCHES * settings.batch)
    fixed_noise = torch.randn(fixed.codes.shape).to(device)

    def losses(model: LatentDiffusion, batch: Tokens) -> dict[str, Tensor]:
        t, chance = torch.rand(2, len(batch.codes), device=batch.codes.device)
        noise = torch.randn_like(batch.codes)
        return {"latent": denoising_loss(model, batch, noise, t, chance < settings.condition_dropout)}

    def draw_batch(step: int) -> Tokens:
        return windows.draw(settings.batch)

    def validate(model: LatentDiffusion) -> dict[str, float]:
        t = torch.linspace(0.02, 1, len(fixed.codes), device=device)
        none = torch.zeros_like(t, dtype=torch.bool)
        return {"validation": float(denoising_loss(model, fixed, fixed_noise, t, none))}

    run = Run(folder, "ablation denoiser", settings, resume=True)
    matrices = [weight for weight in model.denoiser.blocks.parameters() if weight.ndim == 2]
    return model, fit(model, losses, draw_batch, settings, validate, run, device, matrices)
