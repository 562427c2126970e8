"""From a song's spectrogram and its timing to charts: placement, then selection."""

from collections.abc import Sequence

import numpy as np
import torch

from course_lib.charts.chart import Chart
from course_lib.charts.consensus import consensus
from course_lib.charts.decoding import choose_arrows
from course_lib.charts.features import FPS, beat_frames
from course_lib.charts.placement import SECTION, Placement
from course_lib.charts.selection import Selection
from course_lib.charts.timing import SLOTS, Timing
from course_lib.exercise import exercise

HARDEST_TRAINED = 14  # the highest meter among the dance charts that the shipped weights learned from
CLOSEST = 0.055  # seconds between steps: sixteenths at 270 BPM
MUTED = 8.0  # how far below the song's loud level, in natural log of power, a moment is silent: 35 dB
FEWEST = 4  # steps in a chart


@torch.no_grad()
def slot_probabilities(
    model: Placement, mel: np.ndarray, timing: Timing, meters: Sequence[int]
) -> np.ndarray:
    """(meters, beats, 48), for every beat of a steady `timing` that starts before `mel` ends."""
    bpm = timing.bpms[0][1]
    times = timing.beat_times(max(int(np.ceil((len(mel) / FPS + timing.offset) * bpm / 60)), 1))
    piece = 2 * SECTION  # sections do not hear each other, so a long song can be listened to in pieces
    windows = (
        beat_frames(mel, times[first : first + piece + 1]) for first in range(0, len(times) - 1, piece)
    )
    heard = torch.cat([model.listen(torch.from_numpy(window)[None]) for window in windows], dim=1)
    return consensus(model, heard, meters, bpm).numpy()


def audible(power: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Which of `seconds` have sound just after them. `power` (frames,) is the log of each frame's power."""
    frames = np.round((seconds + 0.02) * FPS).astype(int)
    loud = power[frames.clip(0, len(power) - 1)] > np.quantile(power, 0.98) - MUTED
    return loud & (seconds >= 0) & (frames < len(power))


def pick_steps(chances: np.ndarray, seconds: np.ndarray, threshold: float, fewest: int) -> np.ndarray:
    """The ticks of a chart, from each tick's `chances` (ticks,) and time `seconds` (ticks,).

    Take ticks from the likeliest down, passing over any too close to one taken. Stop at `threshold`,
    but not before there are `fewest`. A chance of 0 is never taken.
    """
    blocked = chances <= 0
    taken: list[int] = []
    for tick in np.argsort(-chances, kind="stable"):
        if chances[tick] <= threshold and len(taken) >= fewest:
            break
        if not blocked[tick]:
            taken.append(tick)
            blocked[slice(*np.searchsorted(seconds, seconds[tick] + np.array([-CLOSEST, CLOSEST])))] = True
    return np.sort(np.array(taken, dtype=int))


def place_steps(
    model: Placement, mel: np.ndarray, power: np.ndarray, timing: Timing, meters: Sequence[int]
) -> list[np.ndarray]:
    """The ticks for each of `meters`, which rise. Each chart has more steps than the one before, if any fit."""
    chances = slot_probabilities(model, mel, timing, meters)
    seconds = timing.seconds(np.arange(chances.shape[1] * SLOTS))
    rhythms: list[np.ndarray] = []
    for grid in chances:
        fewest = len(rhythms[-1]) + 1 if rhythms else FEWEST
        rhythms.append(pick_steps(grid.ravel() * audible(power, seconds), seconds, model.threshold, fewest))
    return rhythms


@exercise
def make_charts(
    placement: Placement,
    selection: Selection,
    mel: np.ndarray,
    power: np.ndarray,
    timing: Timing,
    meters: Sequence[int],
    seed: int = 0,
) -> tuple[Chart, ...]:
    """A chart for each of `meters`, which rise. `mel` is standardised, and `power` (frames,) is log power.

    There are none if no beat falls where there is sound.
    """
    rhythms = place_steps(placement, mel, power, timing, meters)
    if not all(map(len, rhythms)):
        return ()
    arrows = choose_arrows(selection, rhythms, timing, mel, seed)
    return tuple(Chart(*parts, timing) for parts in zip(rhythms, arrows, meters, strict=True))
