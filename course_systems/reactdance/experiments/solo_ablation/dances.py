"""Excerpts of held-out solos, all of one length, and the dances that a model or a baseline makes for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_lib.motion.skeleton import FPS
from course_lib.motion.street import Solo
from course_lib.training.loop import device_of
from course_systems.reactdance.additions.solver import solve
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.conditions.music import beat_flags
from course_systems.reactdance.data.solos import STYLES
from course_systems.reactdance.diffusion.model import LatentDiffusion
from course_systems.reactdance.sampling.follower import predictor

FRAMES = 208  # in an excerpt: seven seconds, like the shortest clips
TOKENS = 75  # generated, and then cut short, so that no frame comes from a block that zeros had to fill
STEPS, SHIFT = 10, 4.0  # for `solve`


class Excerpt(NamedTuple):
    solo: Solo
    start: int  # frame

    @property
    def joints(self) -> Tensor:
        return self.solo.joints[self.start : self.start + FRAMES]


def excerpts_of(solos: list[Solo]) -> list[Excerpt]:
    """As many as each solo holds, without overlap."""
    return [Excerpt(s, start) for s in solos for start in range(0, len(s.joints) - FRAMES + 1, FRAMES)]


def music_of(model: LatentDiffusion, excerpt: Excerpt) -> Tensor:
    """The beat's phase (TOKENS, 54) from the excerpt's start. The beat goes on after the clip has ended."""
    frames = excerpt.start + FRAMES_PER_TOKEN * TOKENS
    beats = np.arange(excerpt.solo.beats[0], frames / FPS, 60 / excerpt.solo.bpm)
    return model.encode_music(beat_flags(beats, frames))[-TOKENS:]


@torch.no_grad()
def generate_dances(
    model: LatentDiffusion, excerpts: list[Excerpt], guidance: Sequence[float], stagger: bool = True
) -> list[Tensor]:
    """A dance (FRAMES, 22, 3) in the style and to the beat of each excerpt, always from the same noise."""
    device = device_of(model)
    styles = torch.tensor([STYLES.index(excerpt.solo.style) for excerpt in excerpts], device=device)
    style = model.condition_encoder(styles[:, None].expand(-1, TOKENS))
    music = torch.stack([music_of(model, excerpt) for excerpt in excerpts]).to(device)
    generator = torch.Generator().manual_seed(0)
    noise = torch.randn(len(excerpts), TOKENS, model.stages, model.channels, generator=generator)
    latent = solve(predictor(model, style, music, guidance, stagger), noise.to(device), STEPS, SHIFT, order=2)
    return list(model.decode(latent)[:, :FRAMES].cpu())


def replayed(known: list[Excerpt], excerpts: list[Excerpt], seed: int) -> list[Tensor]:
    """The baseline: for each excerpt, one of the same style from the `known` ones, whatever its tempo."""
    random = np.random.default_rng(seed)
    alike = ([one for one in known if one.solo.style == excerpt.solo.style] for excerpt in excerpts)
    return [choices[random.integers(len(choices))].joints for choices in alike]
