"""`course train hfsq`: train the motion autoencoder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from course_lib.training import script
from course_lib.training.devices import chosen_device
from course_lib.training.extending import own_code
from course_lib.training.loop import Losses, fit
from course_lib.training.run import History, Run
from course_lib.training.settings import (
    BelowOne,
    Count,
    LoopSettings,
    NonNegative,
    Positive,
    Positives,
    Share,
)
from course_systems.reactdance.additions.hierarchy import hierarchy_loss
from course_systems.reactdance.autoencoder.losses import autoencoder_losses
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes
from course_systems.reactdance.data.motion_windows import (
    MotionWindows,
    load_followers,
    load_street_dancers,
    solo_share,
)
from course_systems.reactdance.metrics.reconstruction import fast_motion_kept, jerk_kept, reconstruction_error


@dataclass(frozen=True)
class Settings(LoopSettings):
    """The defaults trained the shipped weights."""

    steps: Count = 6000
    batch: Count = 24
    learning_rate: Positive = 3e-3
    averaging: BelowOne = 0.99  # the EMA's decay
    validate_every: Count = 500
    model: AutoencoderSizes = AutoencoderSizes()
    data: str = ""  # DD100 or CoMPAS3D, in place of the course's couples; or AIST++, in place of its solos
    window: Count = 48  # frames
    stride: Count = 1  # frames between the starts of windows
    speeds: Positives = (0.85, 1.0, 1.15)
    turn: NonNegative = 0.7  # radians: the standard deviation of the turn that augments a window
    solos: Share = 0.4  # the share of windows that come from AIST++
    hierarchy: NonNegative = 0.5  # the weight of `hierarchy_loss`
    smoothness: NonNegative = 2.0  # the weight of the errors in velocity and acceleration
    jerk: NonNegative = 4.0  # the weight of the error in the third difference, where a foot's landing shows


LAPTOP = Settings()
SMOKE = replace(
    LAPTOP, steps=4, batch=4, validate_every=2, speeds=(1.0,), model=replace(LAPTOP.model, width=16)
)
PAPER = Settings(
    steps=27_000,  # about 200 epochs of DD100
    batch=32,
    accumulate=8,
    precision="auto",
    learning_rate=2e-4,
    weight_decay=2e-3,
    averaging=0.0,
    validate_every=1000,
    window=240,
    stride=4,
    speeds=(1.0,),
    solos=0.0,
    smoothness=1.0,
    jerk=0.0,
    model=AutoencoderSizes(width=512, dilations=(1, 3, 9), levels=(8, 5, 5, 5), shortcut=False),
)
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP, "paper": PAPER}


def train(
    settings: Settings,
    out: Path | None = None,
    resume: bool = False,
    *,
    model: Callable[..., MotionAutoencoder] | None = None,
    losses: Losses | None = None,
) -> tuple[MotionAutoencoder, History]:
    """`model` and `losses` are your own, in place of `MotionAutoencoder` and `autoencoder_losses`."""
    share = solo_share(settings.data, settings.solos)
    followers = load_followers(settings.data, settings.speeds)
    solos = load_street_dancers(settings.data, share)
    windows = MotionWindows(followers.train, solos.train, share, settings.window, settings.stride)

    def draw_batch(step: int) -> Tensor:
        return windows.draw(settings.batch, settings.turn)

    def stock_losses(model: MotionAutoencoder, batch: Tensor) -> dict[str, Tensor]:
        terms = autoencoder_losses(model, batch, settings.smoothness, settings.jerk)
        if settings.hierarchy:  # a third of the batch is enough
            terms["hierarchy"] = settings.hierarchy * hierarchy_loss(model, batch[::3], settings.smoothness)
        return terms

    def validate(model: MotionAutoencoder) -> dict[str, float]:
        errors = reconstruction_error(model, followers.validation)
        scores = {"validation": errors["centred"], "validation_world": errors["world"]}
        if solos.validation:
            scores["validation_solos"] = reconstruction_error(model, solos.validation)["world"]
        scores["jerk_kept"] = jerk_kept(model, followers.validation)
        scores["fast_motion_kept"] = fast_motion_kept(model, followers.validation)
        return scores

    torch.manual_seed(settings.seed)
    network = (model or MotionAutoencoder)(settings.model, windows.followers.frames)
    run = Run(out, "hfsq", settings, resume, own_code(losses=losses)) if out else None
    history = fit(network, losses or stock_losses, draw_batch, settings, validate, run, chosen_device())
    return network, history


if __name__ == "__main__":
    script.main("hfsq", PRESETS, train)
