"""From music alone to a solo."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.motion.skeleton import FPS
from course_lib.training.loop import device_of
from course_systems.reactdance.additions.solo.model import SoloModel
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.conditions.music import beat_flags, tempo_of
from course_systems.reactdance.data.solos import STYLES
from course_systems.reactdance.sampling.follower import STEPS, sample_latent

SOLO_GUIDANCE = 2.0
FASTEST_STREET, FASTEST = 145, {"salsa": 240}  # beats per minute. A faster song is danced at half time.


def danceable(music: np.ndarray | Tensor, style: str) -> Tensor:
    """`music` (frames, 54) with its beats halved or doubled, if that brings them nearer the style's own tempos."""
    music = torch.as_tensor(music)
    beats = np.flatnonzero(music[:, -1] == 1) / FPS
    bpm, fastest = tempo_of(music), FASTEST.get(style, FASTEST_STREET)
    if bpm > fastest:
        beats = beats[:: 2 ** math.ceil(math.log2(bpm / fastest))]
    elif bpm < fastest / 2:
        beats = np.concatenate([beats, (beats[1:] + beats[:-1]) / 2])
    return torch.cat([music[:, :-1], beat_flags(beats, len(music))[:, -1:]], dim=1)


@torch.no_grad()
def generate_solo(
    model: SoloModel,
    music: np.ndarray | Tensor,
    style: str,
    seed: int = 0,
    guidance: Sequence[float] | None = None,
    steps: int = STEPS,
) -> Tensor:
    """A dancer (frames, 22, 3) for `music_features` (frames, 54), in one of the model's styles."""
    style = model.style_called(style)
    guidance = [SOLO_GUIDANCE] * model.stages if guidance is None else guidance
    heard = model.encode_music(danceable(music, style).to(device_of(model)))  # (T, 54)
    # A token sees its whole block, so the dance runs on at both ends, to keep the zeros that fill a block away.
    before, after = model.sizes.block // 2, model.sizes.block
    heard = F.pad(heard, (0, 0, before, after))[None]
    style_numbers = torch.full(heard.shape[:2], STYLES.index(style), device=heard.device)
    latent = sample_latent(
        model, model.encode_style(style_numbers), heard, seed, guidance, steps, stagger=True
    )
    start = FRAMES_PER_TOKEN * before
    return model.decode(latent)[0, start : start + len(music)].cpu()
