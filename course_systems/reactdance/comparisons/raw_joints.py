"""Diffusion on raw joints, as in EDGE, with ReactDance's data, leader encoder, transformer and budget.

It is not a reproduction: EDGE diffuses rotations.
"""

from dataclasses import replace
from pathlib import Path

import torch
from einops import rearrange
from torch import Tensor, nn

from course_lib.motion.skeleton import centred
from course_lib.training.run import History
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes
from course_systems.reactdance.conditions.tokens import in_tokens
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.train_diffusion import Settings, fit_duet

# As "codes", a token is 3 axes by 22 joints by one stage by 4 frames.
RAW_SIZES = AutoencoderSizes(
    width=64,
    dilations=(1, 3),
    latent=88,
    groups=22,
    stages=1,
    levels=(1,) * FRAMES_PER_TOKEN,
    projected=False,
    shortcut=False,
)
MAGNIFIED = 3  # joints move about the pelvis a third as far as it travels, and would drown in the same noise


class RawJoints(nn.Module):
    """Takes the autoencoder's place, and compresses nothing: the pelvis, and every other joint relative to it."""

    def __init__(self, sizes: AutoencoderSizes) -> None:
        super().__init__()

    def encode(self, follower: Tensor) -> Tensor:
        local = torch.cat([follower[:, :, :1], MAGNIFIED * centred(follower)[:, :, 1:]], dim=2)
        return rearrange(in_tokens(local.transpose(0, 1)), "t frame b joint xyz -> b t xyz joint 1 frame")

    def decode(self, codes: Tensor) -> Tensor:
        local = rearrange(codes, "b t xyz joint 1 frame -> b (t frame) joint xyz")
        return torch.cat([local[:, :, :1], local[:, :, 1:] / MAGNIFIED + local[:, :, :1]], dim=2)


def train_on_joints(
    settings: Settings, out: Path | None = None, resume: bool = False
) -> tuple[DuetModel, History]:
    settings = replace(settings, model=replace(settings.model, autoencoder=RAW_SIZES))
    torch.manual_seed(settings.seed)
    model = DuetModel(settings.model, autoencoder=RawJoints)  # type: ignore[arg-type]
    return model, fit_duet(model, settings, out, resume)
