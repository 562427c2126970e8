"""Predicting each step of a finished chart from the true steps before it, which is how accuracy is measured."""

import numpy as np
import torch

from course_systems.itgpt.additions.accents import accent_bonus
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.selection.inputs import Steps, chunks, known_steps
from course_systems.itgpt.selection.model import Selection


@torch.no_grad()
def next_step_logits(model: Selection, chart: Chart, mel: np.ndarray | None = None) -> np.ndarray:
    """(steps, 256): the first head's logits for each of a chart's steps, given the true steps before it."""
    known, heard = known_steps(chart), model.hear(mel, chart.seconds)
    pieces = []
    for first, new, end in chunks(len(chart.ticks)):
        steps = Steps(*(part[None, first:end].to(heard.device) for part in known))
        sound = heard[None, first:end]
        real = torch.ones_like(steps.previous, dtype=torch.bool)
        survey = model.survey(sound, steps.gaps, real)
        logits = model(steps, survey)[:, :, 0]
        if model.accents and mel is not None:
            # The decoder has allowed for the rhythm already, so add only what the sound adds to it.
            silence = model.hear(None, chart.seconds[first:end])[None]
            rhythm_alone = model.accents(
                silence, steps.gaps, steps.place, model.survey(silence, steps.gaps, real)
            )
            with_sound = model.accents(sound, steps.gaps, steps.place, survey)
            logits = logits + accent_bonus(with_sound - rhythm_alone, real)
        pieces.append(logits[0, new - first :])
    return torch.cat(pieces).cpu().numpy()
