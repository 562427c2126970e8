"""Placement's examples: excerpts of takes, with their charts as grids. Axes: B songs, M charts of each, T beats."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_systems.itgpt.chart.song import GAMES, Chart, slot_grid
from course_systems.itgpt.chart.timing import BAR
from course_systems.itgpt.data.takes import Take, any_of
from course_systems.itgpt.features.frames import beat_frames, typical_bpm

CHARTS = 5  # of each song, in a batch


class Excerpts(NamedTuple):
    audio: Tensor  # (B, T, 32, 80, 3)
    meters: Tensor  # (B, M)
    bpm: Tensor  # (B,)
    grids: Tensor  # (B, M, T, 48), 1 at a step


def grids_of(charts: tuple[Chart, ...] | list[Chart], beats: int) -> Tensor:
    return torch.from_numpy(np.stack([slot_grid(chart.ticks, beats) for chart in charts])).float()


def whole_take(take: Take) -> Excerpts:
    """A batch of one: all of a take's charts, from beat 0 to the last step of any of them."""
    beats = max(chart.beats for chart in take.charts)
    times = take.charts[0].timing.beat_times(beats)
    return Excerpts(
        torch.from_numpy(beat_frames(take.mel, times))[None],
        torch.tensor([[chart.meter for chart in take.charts]]),
        torch.tensor([typical_bpm(times)]),
        grids_of(take.charts, beats)[None],
    )


def game_of(take: Take) -> Tensor:
    """(1,): the take's index into GAMES."""
    return torch.tensor([GAMES.index(take.game)])


def draw_excerpt(takes: list[Take], beats: int) -> Excerpts:
    """`beats` beats of a random take, from the start of a random bar, a few milliseconds out of time."""
    take = any_of(takes)
    charts = [
        take.charts[index % len(take.charts)] for index in torch.randperm(max(CHARTS, len(take.charts)))
    ]
    last = max(max(chart.beats for chart in take.charts) + BAR - beats, 0)
    # Drawing beyond the ends, then clamping, shows intros and endings as often as the middle.
    first = int(torch.randint(-beats // 2, last + beats // 4 + 1, ()).clamp(0, last)) // BAR * BAR
    times = charts[0].timing.beat_times(first + beats)[first:] + 0.005 * float(torch.randn(()))
    return Excerpts(
        torch.from_numpy(beat_frames(take.mel, times))[None].float(),
        torch.tensor([[chart.meter for chart in charts[:CHARTS]]]),
        torch.tensor([typical_bpm(times)]),
        grids_of(charts[:CHARTS], first + beats)[None, :, first:],
    )


def augment(excerpt: Excerpts, background: Tensor) -> Excerpts:
    """The excerpt in another pitch and colour, with some of other audio of the same shape behind it."""
    audio = excerpt.audio.roll(int(torch.randint(-3, 4, ())), dims=3)
    colour = torch.nn.functional.interpolate(0.6 + 0.7 * torch.rand(1, 1, 6), size=80, mode="linear")[0].T
    share = 0.7 * float(torch.rand(()))
    background = background - background.mean(dim=(1, 2), keepdim=True)
    return excerpt._replace(audio=(audio + share * background) * (colour / (1 + share**2 / 2) ** 0.5))


def stacked(excerpts: list[Excerpts]) -> Excerpts:
    return Excerpts(*map(torch.cat, zip(*excerpts, strict=True)))


def by_chart(batch: Excerpts) -> tuple[Tensor, Tensor, Tensor]:
    """A batch's grids (N, T, 48), meters (N,) and tempos (N,), with a row for each chart."""
    return batch.grids.flatten(0, 1), batch.meters.flatten(), batch.bpm.repeat_interleave(CHARTS)
