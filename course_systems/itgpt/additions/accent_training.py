"""Where real recordings call for a jump or a hold, learned from the charts of any game."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from course_systems.itgpt.chart.tokens import jumps_and_holds
from course_systems.itgpt.data.takes import Take, any_of
from course_systems.itgpt.features.frames import step_frames
from course_systems.itgpt.features.rhythm import rhythm_inputs
from course_systems.itgpt.selection.model import Selection

ACCENT_STEPS = 32  # in an excerpt
UNHEARD_EXCERPTS = 8  # of dance charts in each batch, which teach what the rhythm alone says


class AccentBatch(NamedTuple):
    windows: Tensor  # (N, 21, 80, 3): the sound of the first N places, counted row by row
    gaps: Tensor  # (B, T, 2)
    place: Tensor  # (B, T)
    targets: Tensor  # (B, T, 2): 1 at a jump, and at the start of a hold
    usual: Tensor  # (B, 1, 2): how often the whole chart has each


def draw_accents(recordings: list[Take], dances: list[Take], count: int) -> AccentBatch | None:
    """`count` excerpts of `recordings`, each in another pitch, and then some of `dances` without their sound."""
    if not recordings:
        return None
    rows, windows = [], []
    for index in range(count + UNHEARD_EXCERPTS):
        take = any_of(recordings if index < count else dances)
        chart = take.charts[int(torch.randint(len(take.charts), ()))]
        first = int(torch.randint(max(len(chart.ticks) - ACCENT_STEPS, 0) + 1, ()))
        where = (first + np.arange(ACCENT_STEPS)) % len(chart.ticks)
        seconds = chart.seconds
        gaps, place, _ = rhythm_inputs(chart.ticks, seconds)
        targets = jumps_and_holds(chart.tokens).astype(np.float32)
        rows.append((gaps[where], place[where], targets[where], targets.mean(axis=0, keepdims=True)))
        if index < count:
            bands = int(torch.randint(-3, 4, ()))
            windows.append(np.roll(step_frames(take.mel, seconds[where]), bands, axis=2))
    parts = (np.concatenate(windows), *map(np.stack, zip(*rows, strict=True)))
    return AccentBatch(*map(torch.from_numpy, parts))


def validation_batches(recordings: list[Take], dances: list[Take]) -> list[AccentBatch | None]:
    """Eight batches of held-out `recordings`, if there are any. They are the same whatever a run's seed."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return [draw_accents(recordings, dances, 16) for _ in range(8 if recordings else 0)]


def accent_losses(model: Selection, batch: AccentBatch | None) -> dict[str, Tensor]:
    """Cross-entropy, given each chart's own rates. A drummer's accents are rare, so they are weighted up."""
    if batch is None or model.accents is None:
        return {}
    sounds, commitment = model.listener(batch.windows)
    heard = torch.cat([sounds, model.unheard.expand(batch.place.numel() - len(sounds), -1)])
    heard = heard.unflatten(0, batch.place.shape)
    accents = model.accents(heard, batch.gaps, batch.place, model.survey(heard, batch.gaps, batch.place >= 0))
    weights = (batch.usual > 0) * (0.1 / batch.usual.clamp(0.02, 0.4)).sqrt() * accents.new_tensor([1, 0.5])
    loss = binary_cross_entropy_with_logits(accents + batch.usual.logit(eps=0.005), batch.targets, weights)
    return {"accents": 4 * loss, "accent_commitment": 0.25 * commitment}
