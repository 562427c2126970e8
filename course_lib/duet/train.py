"""`course train duet`: train the denoiser on the codes of a frozen autoencoder."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from course_lib.duet.autoencoder import load_autoencoder
from course_lib.duet.diffusion import add_noise
from course_lib.duet.duet_windows import DuetWindows, Tokens, couple_music
from course_lib.duet.folders import DuetFolder
from course_lib.duet.generate import generate
from course_lib.duet.guidance import drop_condition, stage_dropout
from course_lib.duet.leader_frame import Frame, to_world
from course_lib.duet.losses import latent_loss, motion_losses
from course_lib.duet.model import DuetModel, DuetSizes
from course_lib.duet.training_couples import training_takes
from course_lib.motion.couples import load_couples
from course_lib.training import processes
from course_lib.training.loop import fit
from course_lib.training.run import History, Run
from course_lib.training.settings import LoopSettings


@dataclass(frozen=True)
class Settings(LoopSettings):
    model: DuetSizes = DuetSizes()
    hfsq: str = ""  # the model.safetensors of an hfsq run; empty for the shipped one
    data: str = ""  # a folder in DD100's layout or CoMPAS3D's, in place of the course's couples
    stride: int = 1  # tokens between the starts of windows
    speeds: tuple[float, ...] = (0.85, 0.92, 1.0, 1.08, 1.15)
    stage_dropout: float = 0.1  # how often a stage must do without both conditions
    music_dropout: float = 0.5  # how often a clip has no music
    leader_noise: float = 0.15  # a constant error in each of the leader's features, in standard deviations
    motion_weight: float = 4.0


PRESETS = {
    "smoke": Settings(steps=4, batch=4, validate_every=2, speeds=(1.0,), model=DuetSizes(width=16, layers=1)),
    "laptop": Settings(steps=4000, batch=16, learning_rate=2e-3, weight_decay=0.1, averaging=0.995),
    "paper": Settings(
        steps=200_000,  # about 1,500 epochs of DD100
        batch=32,
        accumulate=8,
        precision="auto",
        learning_rate=2e-4,
        betas=(0.5, 0.999),
        weight_decay=2e-4,
        validate_every=2000,
        speeds=(1.0,),
        stage_dropout=0.2,
        music_dropout=0.1,
        leader_noise=0.0,
        model=DuetSizes(width=1024, layers=8, heads=8, block=60),
    ),
}
MOTION_WEIGHTS = {"pose": 1.0, "pelvis": 1.0, "feet": 5.0, "partner": 0.5, "facing": 0.05}


def duet_losses(model: DuetModel, batch: Tokens, settings: Settings) -> dict[str, Tensor]:
    clips, device = len(batch.latent), batch.latent.device
    t = torch.rand(clips, device=device)
    noisy = add_noise(batch.latent, torch.randn_like(batch.latent), t)

    error = settings.leader_noise * model.leader_norm.spread * torch.randn_like(batch.features[:, :1, :1])
    leader = model.encode_leader(batch.features + error)
    music = drop_condition(batch.music, torch.rand(clips, device=device) < settings.music_dropout)
    dropped = torch.rand(clips, model.stages, device=device) < settings.stage_dropout
    guess = stage_dropout(model.denoiser, noisy, t, leader, music, dropped)

    stage_weights = torch.tensor([2.0] + [1.0] * (model.stages - 1), device=device)
    losses = {"latent": latent_loss(guess, batch.latent, stage_weights)}
    frame = Frame(batch.origin.flatten(1, 2), batch.heading.flatten(1, 2))
    real_leader = batch.features[..., :66].flatten(1, 2).unflatten(-1, (22, 3))
    dancers = [
        to_world(dancer, frame) for dancer in (model.decode(guess), batch.follower.flatten(1, 2), real_leader)
    ]
    for name, loss in motion_losses(*dancers).items():
        losses[name] = settings.motion_weight * MOTION_WEIGHTS[name] * loss
    return losses


def train(settings: Settings, out: Path | None = None, resume: bool = False) -> tuple[DuetModel, History]:
    autoencoder = load_autoencoder(settings.hfsq or None)
    settings = replace(settings, model=replace(settings.model, autoencoder=autoencoder.sizes))
    torch.manual_seed(settings.seed)
    model = DuetModel(settings.model)
    model.autoencoder.load_state_dict(autoencoder.state_dict())

    if settings.data:
        folder = DuetFolder(settings.data)
        couples, held_out, music = (
            folder.couples("train"),
            folder.couples("validation"),
            folder.music("train"),
        )
    else:
        couples, held_out = training_takes(), load_couples("validation")
        music = [couple_music(couple, seed) for seed, couple in enumerate(couples)]
    model.to(processes.device() if out else "cpu")
    windows = DuetWindows(model, couples, music, settings.speeds, settings.stride)

    def validate(model: DuetModel) -> dict[str, float]:
        """The mean joint error of whole generated dances, in the world, in mm."""
        errors = [
            (generate(model, couple.leader, seed=seed, stagger=False) - couple.follower).norm(dim=-1).mean()
            for couple in held_out
            for seed in range(3)
        ]
        return {"validation": 1000 * float(torch.stack(errors).mean())}

    run = Run(out, "duet", settings, resume) if out else None
    losses = functools.partial(duet_losses, settings=settings)
    return model, fit(model, losses, lambda step: windows.draw(settings.batch), settings, validate, run)
