"""Songs as tensors, a row for each sixteenth note, and batches of excerpts from them.

Axes: B excerpts, N sixteenth notes, M charts of a song.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_lib import sized
from course_lib.exercise import exercise
from course_systems.itgpt.chart.song import GAMES
from course_systems.itgpt.data.corpus import chart_songs, heard_takes
from course_systems.itgpt.data.excerpts import whole_take
from course_systems.itgpt.data.other_games.arcade import arcade_takes
from course_systems.itgpt.data.takes import Take, band_take
from course_systems.itgpt.features.frames import beat_frames


class Rhythms(NamedTuple):
    """A song, sixteenth note by sixteenth note from a bar line; or a batch of excerpts, each with one chart."""

    sound: Tensor  # (N, 8, 2, 20): eight frames around each, through two windows, in 20 bands. In a batch, (B, N, ...)
    conditions: Tensor  # (M, 3) or (B, 3): the meter, the tempo in BPM, and the game: 0 for dance, up to 3
    steps: Tensor  # (M, N) or (B, N), Boolean


def sound_of(mel: np.ndarray, beat_times: np.ndarray) -> Tensor:
    """(4 * beats, 8, 2, 20), from `mel` (frames, 80, 3) and when each beat starts and the last ends, (beats + 1,)."""
    frames = torch.from_numpy(beat_frames(mel, beat_times)).float()
    return frames[..., :2].reshape(-1, 8, 20, 4, 2).mean(dim=3).mT


def rhythms_of(take: Take) -> Rhythms:
    _, meters, bpm, grids = (part[0] for part in whole_take(take))
    sound = sound_of(take.mel, take.charts[0].timing.beat_times(grids.shape[1]))
    conditions = torch.tensor([[meter, bpm, GAMES.index(take.game)] for meter in meters])
    return Rhythms(sound, conditions, grids[..., ::12].flatten(1) > 0)


@functools.cache
def songs(split: str) -> list[Rhythms]:
    """Recordings with drum and key charts; and dance charts, whose audio is synthetic in training and real after."""
    if sized(False, True):
        return [rhythms_of(band_take(song, 0)) for song in chart_songs(split)[:1]]
    dance = [band_take(song, 0) for song in chart_songs(split)] if split == "train" else heard_takes(split)
    return [rhythms_of(take) for take in dance + arcade_takes(split)]


@exercise
def draw_rhythms(songs: list[Rhythms], length: int, count: int) -> Rhythms:
    """`count` excerpts of `length` sixteenths. Each is from a random song, starts on a random bar, and has one chart.

    A bar is 16 sixteenths, and a song that is shorter than `length` is passed over.
    """
    songs = [song for song in songs if len(song.sound) >= length]
    sounds, conditions, steps = [], [], []
    for index in torch.randint(len(songs), (count,)).tolist():
        song = songs[index]
        chart = int(torch.randint(len(song.steps), ()))
        start = 16 * int(torch.randint((len(song.sound) - length) // 16 + 1, ()))
        sounds.append(song.sound[start : start + length])
        conditions.append(song.conditions[chart])
        steps.append(song.steps[chart, start : start + length])
    return Rhythms(torch.stack(sounds), torch.stack(conditions), torch.stack(steps))
