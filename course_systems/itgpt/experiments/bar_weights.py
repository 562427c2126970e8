"""The fit that gave the downbeat finder its weights."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.data.corpus import chart_songs
from course_systems.itgpt.data.other_games.arcade import arcade_takes
from course_systems.itgpt.data.other_games.guitar import DEBIAN_FOLDER, guitar_takes
from course_systems.itgpt.data.takes import Take, band_take
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.itgpt.tempo.downbeat import BAR_WEIGHTS, bar_clues


def fit_bar_weights(decay: float = 0.003) -> np.ndarray:
    """`BAR_WEIGHTS`, from the training songs: recorded ones, and at half the weight synthesised ones."""
    real = arcade_takes("train") + guitar_takes(DEBIAN_FOLDER)
    groups = {1.0: real, 0.5: [band_take(song, 0) for song in chart_songs("train")]}
    clues = {
        weight: torch.tensor(np.concatenate([*map(_excerpt_clues, takes)]))
        for weight, takes in groups.items()
    }
    weights = torch.zeros(BAR_WEIGHTS.shape, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 0.1)
    for _ in range(500):
        scores = {weight: (some * weights).sum(dim=(2, 3)) for weight, some in clues.items()}
        loss = sum(w * cross_entropy(s, torch.zeros(len(s), dtype=torch.long)) for w, s in scores.items())
        optimiser.zero_grad()
        (loss + decay * weights.square().sum()).backward()
        optimiser.step()
    return weights.detach().numpy().round(1)


def _excerpt_clues(take: Take) -> np.ndarray:
    """(excerpts, 8, 3, 16) for stretches of 24 bars. Place 0 is the bar line in each."""
    chart = take.charts[-1]
    eighths = chart.timing.seconds(np.arange(0, chart.beats * SLOTS, SLOTS // 2))
    pieces = [eighths[first : first + 193] for first in range(8, max(len(eighths) - 192, 9), 96)]
    starts = [max(round(piece[0] * FPS), 0) for piece in pieces]
    return np.stack(
        [
            bar_clues(take.mel[start : round(piece[-1] * FPS) + 1], piece - start / FPS)
            for start, piece in zip(starts, pieces, strict=True)
        ]
    )
