"""The solo model's training data: every clip laid end to end, a row for each token, and windows cut from it."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from course_lib.motion.rotations import turn_about_z
from course_lib.motion.skeleton import mirrored
from course_lib.motion.street import Solo
from course_lib.motion.timing import resample_smoothly
from course_systems.reactdance.additions.solo.energy import encode_energy
from course_systems.reactdance.additions.solo.model import SoloModel
from course_systems.reactdance.additions.solo.pauses import calmest, unrest, with_pause
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.conditions.music import beat_flags
from course_systems.reactdance.conditions.tokens import in_tokens
from course_systems.reactdance.data.duet_windows import measure_codes
from course_systems.reactdance.data.solos import STYLES
from course_systems.reactdance.data.windows import draw_windows, window_starts
from course_systems.reactdance.metrics.liveliness import mean_speed


class SoloTokens(NamedTuple):
    """Each field starts with (tokens,) in the data set and with (B, T) in a batch."""

    latent: Tensor  # (R, D)
    style: Tensor  # (), an index into STYLES
    music: Tensor  # (54,), the beat's phase
    energy: Tensor  # (54,), from `encode_energy`; zero for a model that is not told it
    dancer: Tensor  # (4, 22, 3)


class Take(NamedTuple):
    joints: Tensor  # (frames, 22, 3)
    style: str
    music: Tensor  # (T, 54)


def played(model: SoloModel, solos: list[Solo], speeds: tuple[float, ...]) -> Iterator[Take]:
    """Each solo at each speed, as it is and mirrored. AIST++'s clips start with a bar, and a salsa on the left foot."""
    number = 0
    for solo in solos:
        for speed in speeds:
            joints = resample_smoothly(solo.joints, speed, 1)
            flags = beat_flags(solo.beats / speed, len(joints))
            for seen in (joints, mirrored(joints)):
                first = (
                    number if solo.style == "salsa" else 0
                )  # odd when mirrored, so left stays on the even beats
                yield Take(seen, solo.style, model.encode_music(flags, first))
                number += 1


def paused(take: Take, tokens: int) -> Take:
    """The part of a take about its calmest token, where the dancer and the music now stop for `tokens`."""
    at = int(unrest(take.joints)[::FRAMES_PER_TOKEN].argmin())
    joints = with_pause(take.joints, FRAMES_PER_TOKEN * at, FRAMES_PER_TOKEN * tokens)
    music = torch.cat([take.music[:at], take.music.new_zeros(tokens, take.music.shape[1]), take.music[at:]])
    start, end = max(0, at - 2 * tokens // 3), at + tokens + 2 * tokens // 3
    return Take(joints[FRAMES_PER_TOKEN * start : FRAMES_PER_TOKEN * end], take.style, music[start:end])


def codes_of(model: SoloModel, takes: list[Take]) -> list[Tensor]:
    """Each take's flat codes (T, R * D). Takes of one length are encoded together, which is several times faster."""
    codes: dict[int, Tensor] = {}
    for length in {len(take.joints) for take in takes}:
        alike = [number for number, take in enumerate(takes) if len(take.joints) == length]
        codes.update(zip(alike, model.flat_codes(torch.stack([takes[n].joints for n in alike])), strict=True))
    return [codes[number] for number in range(len(takes))]


class SoloWindows:
    @torch.no_grad()
    def __init__(
        self,
        model: SoloModel,
        solos: list[Solo],
        usual: dict[str, float],
        speeds: tuple[float, ...] = (1.0,),
        turn: float = 0.0,
        measure: bool = True,
    ) -> None:
        """`usual` is from `usual_speeds`, of the training clips. `measure` sets the model's normaliser.

        turn: the standard deviation, in radians, of the angle by which each take is turned.
        """
        self.block = model.sizes.block
        takes = list(played(model, solos, speeds))
        if model.sizes.energy:
            takes += [paused(take, self.block + 6) for take in played(model, calmest(solos), (0.9, 1.1))]
        angles = turn * torch.randn(len(takes))
        takes = [
            take._replace(joints=turn_about_z(take.joints, a)) for take, a in zip(takes, angles, strict=True)
        ]

        def in_rows(take: Take, codes: Tensor) -> SoloTokens:
            style = torch.full((len(codes),), STYLES.index(take.style))
            energy = encode_energy(mean_speed(take.joints) / usual[take.style]) * model.sizes.energy
            return SoloTokens(codes, style, take.music, energy, in_tokens(take.joints))

        rows = map(in_rows, takes, codes_of(model, takes))
        raw = SoloTokens(*(torch.cat(field) for field in zip(*rows, strict=True)))
        if measure:
            measure_codes(model, raw.latent)
        self.tokens = raw._replace(latent=model.standardise(raw.latent))
        self.starts = window_starts([len(take.music) for take in takes], self.block, 1)

    def to(self, device: torch.device) -> "SoloWindows":
        """Keep the data where it is trained on: copying each batch to a GPU takes longer than the step."""
        self.tokens = SoloTokens(*(field.to(device) for field in self.tokens))
        return self

    def draw(self, count: int) -> SoloTokens:
        rows = draw_windows(self.starts, self.block, count).to(self.tokens.latent.device)
        return SoloTokens(*(field[rows] for field in self.tokens))
