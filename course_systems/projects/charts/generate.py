"""From a song to charts: place the steps, then sample their arrows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from course_lib.exercise import exercise
from course_systems.itgpt.chart.playable import allowed_tokens
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import Timing, beats_within
from course_systems.itgpt.chart.tokens import HOLD, RELEASE, tokens_to_rows
from course_systems.itgpt.features.rhythm import GAP_EDGES, gap_buckets
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.itgpt.generate.sampling import sample_nucleus
from course_systems.projects.charts.data import sound_of
from course_systems.projects.charts.placement import place_rhythms


@exercise
def write_arrows(model: nn.Module, ticks: np.ndarray, share: float) -> np.ndarray:
    """A token (steps,) for each of `ticks` (steps,), drawn one by one from the nucleus of those that two feet allow.

    The model need only see the last 32 steps. No hold may be left open at the end.
    """
    gaps = torch.from_numpy(gap_buckets(ticks, GAP_EDGES))
    tokens, held = [0], np.zeros(4, dtype=bool)
    for step in range(len(ticks)):
        first = max(step - 31, 0)
        with torch.no_grad():
            logits = model(torch.tensor([tokens[first:]]), gaps[None, first : step + 1])[:, -1]
        allowed = torch.from_numpy(allowed_tokens(held, step == len(ticks) - 1))
        tokens.append(int(sample_nucleus(logits, allowed[None], share, torch.rand(1))))
        row = tokens_to_rows(np.array(tokens[-1:]))[0]
        held = (held & (row != RELEASE)) | (row == HOLD)
    return np.array(tokens[1:])


@exercise
def own_charts(
    placer: nn.Module, arrows: nn.Module, mel: np.ndarray, timing: Timing, meters: Sequence[int]
) -> tuple[Chart, ...]:
    """Dance charts for a song's `mel` (frames, 80, 3) and `timing`: one for each of `meters` that gets any step.

    The tempo to give the placer is that of the median beat. No step falls in the song's first second, or after its end.
    """
    seconds = len(mel) / FPS
    beat_times = timing.beat_times(beats_within(timing, seconds))
    bpm = 60 / float(np.median(np.diff(beat_times)))
    conditions = torch.tensor([[meter, bpm, 0] for meter in meters])
    charts = []
    for meter, steps in zip(
        meters, place_rhythms(placer, sound_of(mel, beat_times), conditions), strict=True
    ):
        ticks = 12 * np.flatnonzero(steps)
        ticks = ticks[(timing.seconds(ticks) >= 1) & (timing.seconds(ticks) < seconds)]
        if len(ticks):
            charts.append(Chart(ticks, write_arrows(arrows, ticks, 0.9), meter, timing))
    return tuple(charts)
