"""The denoiser's training data: every take laid end to end, a row for each token, and windows cut from it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from course_lib.duet.conditions import MUSIC_FEATURES, in_tokens, leader_features
from course_lib.duet.leader_frame import leader_frame, to_frame
from course_lib.duet.model import DuetModel
from course_lib.duet.soundtrack import soundtrack
from course_lib.duet.training_couples import at_speed
from course_lib.duet.windows import draw_windows, window_starts
from course_lib.motion.couples import Couple
from course_lib.motion.timing import resample
from course_lib.music.features import music_features
from course_lib.training.loop import device_of

NEVER_HEARD = 1e9  # as a spread, it makes any music zero, which is all that a model trained in silence knows


class Tokens(NamedTuple):
    """Each field starts with (tokens,) in the data set and with (B, T) in a batch."""

    latent: Tensor  # (R, D), the follower's clean latent
    features: Tensor  # (4, 69), the leader's
    music: Tensor  # (54,), standardised
    follower: Tensor  # (4, 22, 3), in the leader's frame
    origin: Tensor  # (4, 3), of that frame
    heading: Tensor  # (4,), of that frame


def couple_music(couple: Couple, seed: int = 0) -> Tensor:
    """The features (frames, 54) of a synthetic soundtrack for the couple."""
    song = soundtrack(couple.leader, seed)
    return torch.from_numpy(music_features(song.samples, song.rate))


class DuetWindows:
    def __init__(
        self,
        model: DuetModel,
        couples: list[Couple],
        music: Sequence[Tensor | None],
        speeds: tuple[float, ...] = (1.0,),
        stride: int = 1,
        measure: bool = True,
    ) -> None:
        """Each couple comes at each speed, as it is and mirrored. `stride` is in tokens.

        Roles are not swapped: following is not leading backwards, and swapping did worse in a short trial.
        Where a couple's music is None or has ended, its condition is zero.
        The model encodes on whatever device it is, and is left on the CPU with the tokens.
        With `measure`, the model's normalisers are set from this data; without, they are used as they are.
        """
        takes = [
            _tokens(model, at_speed(version, speed), resample(_lasting(song, len(couple.leader)), speed, 1))
            for couple, song in zip(couples, music, strict=True)
            for version in (couple, couple.mirrored())
            for speed in speeds
        ]
        raw = Tokens(*(torch.cat(field) for field in zip(*takes, strict=True)))
        model.cpu()
        if measure:
            _measure(model, raw)
        latent = model.code_norm(raw.latent).unflatten(-1, (model.stages, -1))
        self.tokens = raw._replace(latent=latent, music=model.music_norm(raw.music).nan_to_num())
        self.block = model.sizes.block
        self.starts = window_starts([len(take.latent) for take in takes], self.block, stride)

    def draw(self, count: int) -> Tokens:
        rows = draw_windows(self.starts, self.block, count)
        return Tokens(*(field[rows] for field in self.tokens))


def _lasting(music: Tensor | None, frames: int) -> Tensor:
    """Features (frames, 54), which are NaN where nothing plays."""
    silence = torch.full((frames, MUSIC_FEATURES), torch.nan)
    return silence if music is None else torch.cat([music[:frames], silence[len(music) :]])


@torch.no_grad()
def _tokens(model: DuetModel, couple: Couple, music: Tensor) -> Tokens:
    """One take, with its latent and music not yet standardised."""
    frame = leader_frame(couple.leader)
    follower = to_frame(couple.follower, frame)
    codes = model.flat_codes(follower[None].to(device_of(model)))[0].cpu()
    features = in_tokens(leader_features(couple.leader, frame))
    return Tokens(codes, features, in_tokens(music).mean(1), *map(in_tokens, (follower, *frame)))


def _measure(model: DuetModel, raw: Tokens) -> None:
    model.leader_norm.measure(raw.features.flatten(0, 1), floor=torch.tensor([0.05] * 66 + [0.003] * 3))
    if len(heard := raw.music[raw.music.isfinite().all(dim=1)]) > 1:
        model.music_norm.measure(heard, floor=0.1)
    else:
        model.music_norm.spread.fill_(NEVER_HEARD)
    # One spread for a whole stage: a channel that HFSQ hardly uses must not be blown up to matter.
    model.code_norm.measure(raw.latent, floor=0.0)
    spreads = model.code_norm.spread.view(model.stages, -1)
    spreads.copy_(spreads.square().mean(1, keepdim=True).sqrt().clamp(min=1e-3))
