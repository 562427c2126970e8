"""From a leader and music to a follower: DDIM, with BLC and LDCFG at every step."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.training.loop import device_of
from course_systems.reactdance.conditions.leader import leader_features
from course_systems.reactdance.conditions.music import pad_or_trim
from course_systems.reactdance.conditions.tokens import in_tokens
from course_systems.reactdance.data.frame import Frame, leader_frame, to_world
from course_systems.reactdance.diffusion.ddim import Predictor, ddim_sample
from course_systems.reactdance.diffusion.model import DuetModel, LatentDiffusion
from course_systems.reactdance.sampling.blc import denoise_shifted
from course_systems.reactdance.sampling.ldcfg import guided_guess

STEPS = 10


class Conditions(NamedTuple):
    leader: Tensor  # (1, T, W)
    music: Tensor  # (1, T, 54)
    frame: Frame  # the leader's, a row for each frame of motion


def conditions(model: DuetModel, leader: Tensor, music: np.ndarray | Tensor | None = None) -> Conditions:
    """Prepare a leader (frames, 22, 3) and music features (any number of frames, 54) for the denoiser.

    Where there is no music, before it starts or after it ends, its condition is zero.
    """
    device = device_of(model)
    frame = leader_frame(leader)
    heard = model.encode_music(pad_or_trim(music, len(leader)).to(device))
    features = in_tokens(leader_features(leader, frame)).to(device)
    return Conditions(model.encode_leader(features[None]), heard[None], frame)


def draw_noise(model: LatentDiffusion, tokens: int, seed: int) -> Tensor:
    """The latent (1, tokens, R, D) that sampling starts from. It is the same on every device."""
    generator = torch.Generator().manual_seed(seed % 2**63)
    return torch.randn(1, tokens, model.stages, model.channels, generator=generator).to(device_of(model))


def predictor(
    model: LatentDiffusion, leader: Tensor, music: Tensor, guidance: Sequence[float], stagger: bool
) -> Predictor:
    """BLC and LDCFG round the denoiser, for an encoded leader or style (1, T, W) and music (1, T, 54)."""
    if len(guidance) != model.stages:
        raise CourseError(f"This model has {model.stages} stages. Give a guidance strength for each.")
    strengths = torch.tensor(guidance, dtype=torch.float32, device=device_of(model))
    block = model.sizes.block
    shifts = itertools.cycle([block // 2, 0] if stagger else [0])

    def predict(noisy: Tensor, t: Tensor) -> Tensor:
        denoise = functools.partial(denoise_shifted, model.denoiser, block=block, shift=next(shifts))
        return guided_guess(denoise, noisy, t, leader, music, strengths)

    return predict


def sample_latent(
    model: LatentDiffusion,
    leader: Tensor,
    music: Tensor,
    seed: int,
    guidance: Sequence[float],
    steps: int,
    stagger: bool,
) -> Tensor:
    """A latent (1, T, R, D) for an encoded leader or style (1, T, W) and music (1, T, 54)."""
    predict = predictor(model, leader, music, guidance, stagger)
    return ddim_sample(predict, draw_noise(model, leader.shape[1], seed), steps)


def to_follower(model: DuetModel, latent: Tensor, frame: Frame) -> Tensor:
    """Decode a latent (1, T, R, D), all at once, and place the follower (frames, 22, 3) in the world."""
    return to_world(model.decode(latent)[0, : len(frame.heading)].cpu(), frame)


@torch.no_grad()
def generate(
    model: DuetModel,
    leader: Tensor,
    music: np.ndarray | Tensor | None = None,
    seed: int = 0,
    guidance: Sequence[float] | None = None,
    steps: int = STEPS,
    stagger: bool = True,
) -> Tensor:
    """A follower (frames, 22, 3) for a leader (frames, 22, 3) of any length, by BLC and LDCFG.

    music: `music_features`, or None. guidance: a strength for each stage, the coarsest first; the default
    is none, which leaves the most variety between seeds.
    stagger: move the blocks' edges by half a block at every other step, so that neighbours can agree.
    The paper keeps them fixed.
    """
    given = conditions(model, leader, music)
    guidance = [0.0] * model.stages if guidance is None else guidance
    latent = sample_latent(model, given.leader, given.music, seed, guidance, steps, stagger)
    return to_follower(model, latent, given.frame)
