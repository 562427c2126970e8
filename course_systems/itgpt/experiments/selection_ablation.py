"""`course ablate selection`: the shipped network beside an LSTM that trains as long, both tested without audio."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from course_lib.training.harness import variant_folder
from course_lib.training.loop import device_of, fit
from course_lib.training.run import Run
from course_systems.itgpt import train_selection
from course_systems.itgpt.baselines.step_lstm import StepLSTM
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.data.corpus import chart_songs
from course_systems.itgpt.data.step_batches import Batch, draw_steps
from course_systems.itgpt.data.takes import band_take
from course_systems.itgpt.metrics.selection import selection_scores
from course_systems.itgpt.selection.inputs import Steps, known_steps
from course_systems.itgpt.selection.model import load_selection
from course_systems.itgpt.selection.teacher_forcing import next_step_logits
from course_systems.itgpt.train_selection import Settings


@torch.no_grad()
def lstm_scores(model: StepLSTM, charts: list[Chart]) -> dict[str, float]:
    def predict(chart: Chart) -> np.ndarray:
        return (
            model(Steps(*(part[None].to(device_of(model)) for part in known_steps(chart))))[0].cpu().numpy()
        )

    return selection_scores(charts, predict)


def train_lstm(settings: Settings, out: Path) -> StepLSTM:
    settings = replace(
        settings,
        lengths=settings.lengths[:1],
        heard=1,
        token_dropout=0.0,
        learning_rate=1e-2,
        weight_decay=0.05,
    )
    takes = [band_take(song, 0) for song in chart_songs("train")[: settings.songs]]
    held_out = [chart for song in chart_songs("validation")[: settings.songs] for chart in song.charts]

    def losses(model: StepLSTM, batch: Batch) -> dict[str, Tensor]:
        return {"tokens": cross_entropy(model(batch.steps).flatten(0, 1), batch.targets.flatten())}

    torch.manual_seed(settings.seed)
    model = StepLSTM()
    fit(
        model,
        losses,
        lambda step: draw_steps(takes, settings, step),
        settings,
        lambda model: {"validation": 1 - lstm_scores(model, held_out)["top-1"]},
        Run(out, "selection rival", settings, resume=True),
    )
    return model


def ablate_selection(runs: Path, preset: str) -> dict[str, Any]:
    settings = train_selection.PRESETS[preset]
    test = [chart for song in chart_songs("test")[: settings.songs] for chart in song.charts]
    lstm, shipped = train_lstm(settings, variant_folder(runs, "selection", "LSTM")), load_selection()
    return {
        "steps": settings.steps,
        "scores": {
            "LSTM": lstm_scores(lstm, test),
            "ITGPT": selection_scores(test, lambda chart: next_step_logits(shipped, chart)),
        },
    }
