"""Small made-up tasks on which an idea must work, if it is built right. The chapters try them before real songs."""

import numpy as np
import torch

from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import BAR, SLOTS, steady
from course_systems.itgpt.chart.tokens import RIGHT, TAP
from course_systems.itgpt.data.excerpts import Excerpts
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.features.frames import FRAMES
from course_systems.itgpt.features.spectrogram import BANDS, FPS

PHRASE = 4 * BAR  # beats


def planted_phrases(phrases: int = 4) -> Excerpts:
    """Each phrase opens with a low or a high sound. After a low one step on the beats, and after a high one between."""
    high = torch.rand(phrases) < 0.5
    audio = 0.3 * torch.randn(phrases, PHRASE, FRAMES, BANDS, 3)
    audio[high, 0, :, BANDS // 2 :] += 3
    audio[~high, 0, :, : BANDS // 2] += 3
    grids = torch.zeros(phrases, PHRASE, SLOTS)
    grids[~high, :, 0] = grids[high, :, SLOTS // 2] = 1
    return Excerpts(
        audio.flatten(0, 1)[None], torch.tensor([[5]]), torch.tensor([120.0]), grids.flatten(0, 1)[None, None]
    )


def planted_crashes(seed: int, steps: int = 200) -> Take:
    """A hit on every beat. One in six, at random, is a crash in the high bands, and the chart jumps there."""
    random = np.random.default_rng(seed)
    crashes = random.random(steps) < 1 / 6
    chart = Chart(SLOTS * np.arange(steps), TAP + RIGHT * crashes, 4, steady(120, -0.5))
    mel = 0.3 * random.standard_normal((FPS * (steps // 2 + 2), BANDS, 3))
    for frame, crash in zip(np.round(chart.seconds * FPS).astype(int), crashes, strict=True):
        mel[frame : frame + 4, : BANDS // 2] += 2
        mel[frame : frame + 20, BANDS // 2 :] += 2 * crash
    return Take(f"Planted crashes {seed}", mel.astype(np.float16), (chart,))
