"""What the beat tracker learns from: songs whose beats are known, stretched, shifted and coloured at random."""

import functools
import io
from typing import NamedTuple

import numpy as np
import soundfile
import torch
from torch import Tensor

from course_lib.music.audio import encode_audio
from course_lib.music.studio import studio_song
from course_lib.music.synth.random_songs import (
    RandomSong,
    random_babble,
    random_beeps,
    random_clicks,
    random_song,
)
from course_lib.music.synth.styles import STYLES
from course_lib.music.three_windows import BANDS, FPS, RATE, standardised, three_window_mel
from course_lib.music.tracker.network import STRIDE
from course_lib.training.cache import cached_array
from course_systems.itgpt.chart.timing import BAR
from course_systems.itgpt.data.takes import Take

VERSION = 1  # part of each cached song's name; raise it when the synthesiser or the features change
SECONDS = 24  # of a synthetic song
TEMPOS = (
    84,
    222,
)  # a recording is not stretched beyond these, where a listener would count it double or half
WIDTH = 0.015  # seconds: the deviation of the bell that marks a beat
# Charts are read in bars of four. These are written in three, and here is the first beat that starts such a bar.
IN_THREE = {"MECHANICAL GOD": 0}


class Example(NamedTuple):
    mel: np.ndarray  # (frames, 80, 3) standardised
    beats: np.ndarray  # (beats,) seconds; the first starts a bar
    bar: int  # beats; 0 if nothing marks the bars
    recorded: bool  # if so, nothing is known before the first beat or after the last


class Batch(NamedTuple):
    mel: Tensor  # (B, 2T, 80, 3)
    targets: Tensor  # (B, T, 3) from 0 to 1
    known: Tensor  # (B, T, 3): 1 where the target is


def charted_example(take: Take) -> Example:
    """A recording, with its chart's beats. A chart at 280 BPM is counted at 140."""
    chart = take.charts[-1]
    beats = chart.timing.beat_times(chart.beats)
    if take.title in IN_THREE:
        return Example(take.mel, beats[IN_THREE[take.title] :], 3, True)
    return Example(take.mel, beats[:: 1 if 60 / np.median(np.diff(beats)) <= TEMPOS[1] else 2], BAR, True)


def synthetic_song(seed: int) -> RandomSong:
    """Of 25 seeds, two give sound with no beat, two a metronome, one the studio band, and the rest random songs."""
    if seed % 25 in (1, 2):
        return random_babble(seed, SECONDS, RATE)
    if seed % 25 == 3:
        return random_clicks(seed, SECONDS, RATE)
    if seed % 25 == 4:
        song = studio_song(seed, SECONDS, None, list(STYLES)[seed % len(STYLES)], RATE)
        return RandomSong(song.samples, song.beats, BAR)
    if seed % 25 == 5:  # in silence, a codec's artefacts are as plain as the beeps
        beeps = random_beeps(seed, SECONDS, RATE)
        ogg = io.BytesIO(encode_audio(beeps.samples, RATE, "ogg"))
        return beeps._replace(samples=soundfile.read(ogg, dtype="float32")[0])
    return random_song(seed, SECONDS, RATE)


def synthetic_example(seed: int) -> Example:
    song = functools.cache(lambda: synthetic_song(seed))  # played only if the cache lacks it
    mel = cached_array(
        "beats", (VERSION, seed, "mel"), lambda: standardised(three_window_mel(song().samples))
    )
    labels = cached_array("beats", (VERSION, seed, "labels"), lambda: np.append(song().bar, song().beats))
    return Example(mel, labels[1:], int(labels[0]), False)


def labelled(example: Example, seconds: np.ndarray) -> Batch:
    """A batch of one, whose frames are the example's at `seconds` (2T,)."""
    mel = torch.from_numpy(example.mel[np.round(seconds * FPS).astype(int).clip(0, len(example.mel) - 1)])
    beats, seconds = example.beats, seconds[::STRIDE]
    marks = (beats, beats[:: example.bar or 1], (beats[1:] + beats[:-1]) / 2)
    speed = np.gradient(seconds) * FPS / STRIDE
    targets = np.stack(
        [np.exp(-0.5 * (_distance(seconds, times) / speed / WIDTH) ** 2) for times in marks], 1
    )
    known = np.ones_like(targets)
    if example.recorded:
        known[(seconds < beats[0]) | (seconds > beats[-1])] = 0
    if not example.bar:
        known[:, 1] = 0
    return Batch(mel[None].float(), torch.tensor(targets[None]).float(), torch.tensor(known[None]).float())


def _distance(seconds: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """From each of `seconds` (T,) to the nearest of `marks`, which rise."""
    marks = np.concatenate([[-np.inf], marks, [np.inf]])
    after = np.searchsorted(marks, seconds)
    return np.minimum(seconds - marks[after - 1], marks[after] - seconds)


def whole(example: Example) -> Batch:
    return labelled(example, np.arange(len(example.mel) // STRIDE * STRIDE) / FPS)


def draw_excerpt(example: Example, frames: int, rng: np.random.Generator) -> Batch:
    """`frames` of the example at a random speed, which sometimes jumps or wavers on the way."""
    slowest, fastest = 0.93, 1.07
    if example.recorded:
        tempo = 60 / np.median(np.diff(example.beats))
        slowest, fastest = max(0.65, min(TEMPOS[0] / tempo, 1)), min(1.35, max(TEMPOS[1] / tempo, 1))
    speed, clock = (
        np.full(frames, np.exp(rng.uniform(np.log(slowest), np.log(fastest)))),
        np.arange(frames) / FPS,
    )
    if rng.random() < 0.15:
        before, after = np.split(speed, [rng.integers(frames)])
        (before, after)[rng.integers(2)][:] *= rng.uniform(0.7, 1.3)
    if rng.random() < 0.2:
        speed *= 1 + rng.uniform(0, 0.04) * np.sin(rng.uniform(0.1, 1) * clock + rng.uniform(0, 2 * np.pi))
    seconds = np.cumsum(speed) / FPS
    latest = max(len(example.mel) / FPS - seconds[-1], 0)
    return labelled(example, seconds + np.clip(rng.uniform(-2, latest), 0, latest))


def augment(mel: Tensor, background: Tensor, rng: np.random.Generator) -> Tensor:
    """`mel` (1, frames, 80, 3) in another pitch and colour, with some bands lost, and other sound behind it."""
    bands = np.arange(BANDS) * rng.uniform(0.85, 1.15) + rng.uniform(-2, 2)
    mel = mel.index_select(2, torch.tensor(bands.round().clip(0, BANDS - 1)).long())
    gain, level = (np.interp(np.linspace(0, 5, BANDS), range(6), rng.normal(0, 0.25, 6)) for _ in range(2))
    gain = np.exp(gain + rng.normal(0, 0.15))
    if rng.random() < 0.3:
        lowest = rng.integers(-10, BANDS)
        gain[max(lowest, 0) : lowest + 20] = 0
    if rng.random() < 0.5:
        mel = torch.logaddexp(2 * mel, 2 * background - rng.uniform(0.5, 4)) / 2
    return (
        mel * torch.tensor(gain[:, None]).float() + torch.tensor(level[:, None] + rng.normal(0, 0.2)).float()
    )
