"""`course train solo`: train the denoiser to dance alone, in a style and to a beat."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from course_lib.training import distributed, script
from course_lib.training.devices import chosen_device, compile_in_place
from course_lib.training.loop import device_of, fit
from course_lib.training.run import History, Run
from course_lib.training.settings import (
    BelowOne,
    Count,
    LoopSettings,
    NonNegative,
    Positive,
    Positives,
    Precision,
    Share,
)
from course_systems.reactdance.additions.snr_weighting import snr_weighted_loss
from course_systems.reactdance.additions.solo.energy import usual_speeds
from course_systems.reactdance.additions.solo.inpainting import draw_known
from course_systems.reactdance.additions.solo.model import SoloModel, style_embedding
from course_systems.reactdance.additions.solo.salsa import with_steady_salsa
from course_systems.reactdance.additions.solo.sizes import SoloSizes
from course_systems.reactdance.additions.solo.windows import SoloTokens, SoloWindows
from course_systems.reactdance.additions.solver import shifted_time
from course_systems.reactdance.autoencoder.loading import frozen_autoencoder
from course_systems.reactdance.data.solos import load_solos
from course_systems.reactdance.diffusion.ddim import add_noise
from course_systems.reactdance.losses import body_losses, bone_loss
from course_systems.reactdance.sampling.ldcfg import drop_condition


@dataclass(frozen=True)
class Settings(LoopSettings):
    """The defaults trained the shipped model."""

    steps: Count = 7000
    batch: Count = 64
    learning_rate: Positive = 3e-3
    weight_decay: NonNegative = 0.1
    averaging: BelowOne = 0.997  # the EMA's decay
    validate_every: Count = 500
    precision: Precision = "auto"
    muon: bool = True  # whether Muon trains the blocks' matrices, in place of AdamW
    compile: bool = False  # torch.compile for the blocks. It needs torch 2.8 and a C++ compiler
    model: SoloSizes = SoloSizes()
    hfsq: str = ""  # the model.safetensors of an hfsq run; empty for the shipped one
    data: str = ""  # a copy of AIST++, in place of the course's 347 clips of it
    speeds: Positives = (0.87, 0.93, 1.0, 1.07, 1.15)
    salsa_tempos: tuple[Positive, ...] = (88, 100, 122, 148)  # that its takes are retimed to, if any
    salsa_accent: BelowOne = 0.18  # see `on_the_beat`
    turn: NonNegative = 0.2  # radians: the standard deviation of the turn that augments a take
    time_shift: Positive = 3.0  # above 1, more of the training is at high noise
    condition_dropout: Share = 0.1  # how often a clip has neither style nor music
    music_dropout: Share = 0.08  # how often it has the style alone
    energy_dropout: Share = 0.04  # how often, among those with neither, it has no energy either
    motion_weight: NonNegative = 2.0
    decoded: Share = 0.0625  # the share of a batch that is decoded for the losses on motion


LAPTOP = Settings()
SMOKE = replace(
    LAPTOP, steps=4, batch=4, validate_every=2, speeds=(1.0,), model=replace(LAPTOP.model, width=16, layers=1)
)
PAPER = Settings(
    steps=200_000,
    batch=32,
    accumulate=8,
    muon=False,
    learning_rate=2e-4,
    weight_decay=0.01,
    averaging=0.999,
    validate_every=2000,
    decoded=1.0,
    model=replace(LAPTOP.model, width=1024, layers=8, heads=8, block=45),  # the shortest clips last 46 tokens
)
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP, "paper": PAPER}
MOTION_WEIGHTS = {"pose": 1.0, "pelvis": 1.0, "feet": 5.0, "bones": 2.0}


def solo_losses(model: SoloModel, batch: SoloTokens, settings: Settings) -> dict[str, Tensor]:
    clips, device = len(batch.latent), batch.latent.device
    t, chance = torch.rand(2, clips, device=device)
    t = shifted_time(t, settings.time_shift)
    noisy = add_noise(batch.latent, torch.randn_like(batch.latent), t)
    style = drop_condition(model.encode_style(batch.style), chance < settings.condition_dropout)
    music = drop_condition(batch.music, chance < settings.condition_dropout + settings.music_dropout)
    energy = drop_condition(batch.energy, chance < settings.energy_dropout)
    known = draw_known(batch.latent, settings.model.inpainting)
    prediction = known.over(model.denoiser(known.over(noisy), t, style, music + energy + known.flags()))

    stage_weights = torch.full((model.stages,), 1.5, device=device)
    losses = {"latent": snr_weighted_loss(prediction, batch.latent, stage_weights, t, power=0.5)}

    count = max(1, round(settings.decoded * clips))
    with torch.autocast(device.type, enabled=False):  # in 16 bits, rounding would swamp the acceleration
        decoded = model.decode(prediction[:count].float())
    real = batch.dancer[:count].flatten(1, 2)
    terms = body_losses(decoded, real) | {"bones": bone_loss(decoded, real)}
    for name, loss in terms.items():
        losses[name] = settings.motion_weight * MOTION_WEIGHTS[name] * loss
    return losses


def validator(held_out: SoloWindows, settings: Settings) -> Callable[[SoloModel], dict[str, float]]:
    """The squared error on held-out windows, with the same noise each time: with the beat, and without."""
    torch.manual_seed(settings.seed)
    windows = held_out.draw(8 * settings.batch)
    times = torch.linspace(0.02, 1, len(windows.latent))
    noisy = add_noise(windows.latent, torch.randn_like(windows.latent), times)

    def validate(model: SoloModel) -> dict[str, float]:
        inputs = (noisy, times, windows.latent, windows.style, windows.music, windows.energy)
        x, t, clean, style, music, energy = (tensor.to(device_of(model)) for tensor in inputs)
        scores = {}
        for name, heard in {"validation": music, "validation_in_silence": 0 * music}.items():
            prediction = model.denoiser(x, t, model.encode_style(style), heard + energy)
            scores[name] = float((prediction - clean).square().mean())
        return scores

    return validate


def train(settings: Settings, out: Path | None = None, resume: bool = False) -> tuple[SoloModel, History]:
    frozen = frozen_autoencoder(settings.hfsq, out if resume else None)
    settings = replace(settings, model=replace(settings.model, autoencoder=frozen.sizes))
    salsa = settings.salsa_tempos, settings.salsa_accent
    solos = with_steady_salsa(load_solos("train", settings.data), *salsa)
    held_out = with_steady_salsa(load_solos("validation", settings.data), *salsa)
    usual = usual_speeds(held_out) | usual_speeds(solos)  # training's, for every style that it has

    torch.manual_seed(settings.seed)
    model = SoloModel(settings.model, style_embedding(set(usual), settings.model.leader_width))
    model.autoencoder.load_state_dict(frozen.state_dict())
    windows = SoloWindows(model, solos, usual, settings.speeds, settings.turn)
    windows.to(distributed.device() if out else chosen_device())
    validate = validator(SoloWindows(model, held_out, usual, measure=False), settings)

    def draw_batch(step: int) -> SoloTokens:
        return windows.draw(settings.batch)

    losses = functools.partial(solo_losses, settings=settings)
    run = Run(out, "solo", settings, resume) if out else None
    blocks = model.denoiser.blocks
    if settings.compile:
        for block in blocks:
            compile_in_place(block)
    muon = [weight for weight in blocks.parameters() if weight.ndim == 2] if settings.muon else []
    return model, fit(model, losses, draw_batch, settings, validate, run, chosen_device(), muon)


if __name__ == "__main__":
    script.main("solo", PRESETS, train)
