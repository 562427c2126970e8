"""The solo model's training data: every clip laid end to end, a row for each token, and windows cut from it."""

from typing import NamedTuple

import torch
from torch import Tensor

from course_lib.motion.skeleton import mirrored
from course_lib.motion.timing import resample_smoothly
from course_systems.reactdance.additions.solo.model import SoloModel
from course_systems.reactdance.conditions.music import beat_flags
from course_systems.reactdance.conditions.tokens import in_tokens
from course_systems.reactdance.data.duet_windows import measure_codes
from course_systems.reactdance.data.solos import STYLES, Solo
from course_systems.reactdance.data.windows import draw_windows, window_starts


class SoloTokens(NamedTuple):
    """Each field starts with (tokens,) in the data set and with (B, T) in a batch."""

    latent: Tensor  # (R, D)
    style: Tensor  # (), an index into STYLES
    music: Tensor  # (54,), the beat's phase
    dancer: Tensor  # (4, 22, 3)


class SoloWindows:
    @torch.no_grad()
    def __init__(
        self, model: SoloModel, solos: list[Solo], speeds: tuple[float, ...] = (1.0,), measure: bool = True
    ) -> None:
        """Each solo comes at each speed, as it is and mirrored. `measure` sets the model's normaliser from them."""
        takes: list[SoloTokens] = []
        for solo in solos:
            for speed in speeds:
                played = resample_smoothly(solo.joints, speed, 1)
                flags = beat_flags(solo.beats / speed, len(played))
                for joints in (played, mirrored(played)):
                    codes = model.flat_codes(joints[None])[0]
                    style = torch.full((len(codes),), STYLES.index(solo.style))
                    first = len(takes) if solo.style == "salsa" else 0  # only AIST++'s clips start with a bar
                    music = model.encode_music(flags, first)
                    takes.append(SoloTokens(codes, style, music, in_tokens(joints)))
        raw = SoloTokens(*(torch.cat(field) for field in zip(*takes, strict=True)))
        if measure:
            measure_codes(model, raw.latent)
        self.tokens = raw._replace(latent=model.standardise(raw.latent))
        self.block = model.sizes.block
        self.starts = window_starts([len(take.latent) for take in takes], self.block, 1)

    def draw(self, count: int) -> SoloTokens:
        rows = draw_windows(self.starts, self.block, count)
        return SoloTokens(*(field[rows] for field in self.tokens))
