"""`course train selection`: train the network that chooses the arrows, by teacher forcing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import torch
from accelerate.utils import send_to_device
from torch import Tensor
from torch.nn.functional import cross_entropy

from course_lib.exercise import exercise
from course_lib.training import script
from course_lib.training.devices import chosen_device
from course_lib.training.extending import own_code
from course_lib.training.loop import Losses, device_of, fit
from course_lib.training.run import History, Run
from course_lib.training.settings import BelowOne, Count, Counts, LoopSettings, NonNegative, Positive, Share
from course_systems.itgpt.additions.accent_training import (
    AccentBatch,
    accent_losses,
    draw_accents,
    validation_batches,
)
from course_systems.itgpt.data.selection_mixture import selection_data
from course_systems.itgpt.data.step_batches import PADDING, Batch, draw_steps
from course_systems.itgpt.metrics.selection import selection_scores
from course_systems.itgpt.selection.inputs import CONTEXT
from course_systems.itgpt.selection.model import AHEAD, Selection
from course_systems.itgpt.selection.sizes import SelectionSizes
from course_systems.itgpt.selection.teacher_forcing import next_step_logits


@dataclass(frozen=True)
class Settings(LoopSettings):
    """The defaults made the shipped weights."""

    steps: Count = 1600
    batch: Count = 1024  # a chart's steps, not charts
    learning_rate: Positive = 4e-3
    weight_decay: NonNegative = 0.2
    averaging: BelowOne = 0.99  # the decay of the weights' EMA
    validate_every: Count = 200
    model: SelectionSizes = SelectionSizes()
    data: str = ""  # a folder of simfile packs, in place of the course's charts
    lengths: Counts = (64,) * 14 + (128, CONTEXT)  # of the excerpts, in turn; short ones cost less
    heard: Count = 16  # steps of each batch that come with their sound, which is costly to encode
    songs: Count = 1000  # the most to use from each split
    token_dropout: Share = 0.05  # at the end of training; it rises from 0
    accent_excerpts: Count = 6  # of real recordings in each batch, which teach the accents


LAPTOP = Settings()
SMOKE = replace(
    LAPTOP,
    steps=4,
    batch=32,
    validate_every=2,
    lengths=(16,),
    heard=4,
    songs=1,
    accent_excerpts=1,
    model=replace(
        LAPTOP.model, filters=(2, 2, 4, 4), width=8, token_width=8, heads=1, token_layers=1, final_layers=0
    ),
)
PAPER = Settings(
    steps=10_000,
    batch=CONTEXT,
    accumulate=32,
    precision="auto",
    learning_rate=3e-4,
    weight_decay=0.05,
    averaging=0.0,
    validate_every=250,
    lengths=(CONTEXT,),
    heard=CONTEXT - 50,
    token_dropout=0.2,
    model=SelectionSizes(
        filters=(32, 32, 64, 256),
        codes=512,
        width=256,
        heads=8,
        token_width=128,
        audio_layers=2,
        token_layers=4,
        cross_layers=2,
        final_layers=4,
        dropout=0.1,
        accents=False,
    ),
)
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP, "paper": PAPER}


@exercise
def head_weights(progress: float, heads: int) -> Tensor:
    """(heads,) weights that sum to 1: in proportion to 1 for head 0, and progress ** (1 + k / 4) for head k."""
    weights = torch.tensor([1.0] + [progress ** (1 + k / 4) for k in range(1, heads)])
    return weights / weights.sum()


@exercise
def lookahead_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The sum over heads k of weights[k] times head k's mean cross-entropy, with label smoothing 0.05.

    logits:  (B, T, K, 256). Head k at step t predicts step t + k, so its last k steps have no target
    targets: (B, T) tokens. Padding is -100, which cross_entropy leaves out by itself
    weights: (K,)
    """
    steps = targets.shape[1]
    losses = [
        cross_entropy(head[:, : steps - k].flatten(0, 1), targets[:, k:].flatten(), label_smoothing=0.05)
        for k, head in enumerate(logits.unbind(dim=2))
    ]
    return (weights * torch.stack(losses)).sum()


@exercise
def selection_losses(model: Selection, batch: Batch) -> dict[str, Tensor]:
    """The two scalar losses of a batch, already weighted: "tokens" and "commitment"."""
    sounds, commitment = model.listener(batch.windows)
    heard = torch.cat([sounds, model.unheard.expand(batch.targets.numel() - len(sounds), -1)])
    survey = model.survey(heard.unflatten(0, batch.targets.shape), batch.steps.gaps, batch.targets != PADDING)
    weights = head_weights(float(batch.progress), AHEAD).to(heard.device)
    return {
        "tokens": lookahead_loss(model(batch.steps, survey), batch.targets, weights),
        "commitment": 0.25 * commitment,
    }


def train(
    settings: Settings,
    out: Path | None = None,
    resume: bool = False,
    *,
    model: Callable[..., Selection] | None = None,
    losses: Losses | None = None,
) -> tuple[Selection, History]:
    """`model` and `losses` are your own, in place of `Selection` and `selection_losses`."""
    data = selection_data(settings)
    held_out_accents = validation_batches(data.held_out_recordings, data.dance)

    def draw(step: int) -> tuple[Batch, AccentBatch | None]:
        batch = draw_steps(data.dance, settings, step)
        return batch, draw_accents(data.recordings, data.dance, settings.accent_excerpts)

    def all_losses(model: Selection, drawn: tuple[Batch, AccentBatch | None]) -> dict[str, Tensor]:
        batch, accents = drawn
        terms = (losses or selection_losses)(model, batch)
        return terms | accent_losses(model, accents)

    def validate(model: Selection) -> dict[str, float]:
        scores = selection_scores(
            list(data.held_out), lambda chart: next_step_logits(model, chart, data.held_out[chart])
        )
        row = {"validation": 1 - scores["top-1"], "top_3": scores["top-3"], "hold": scores["hold"]}
        if batches := send_to_device(held_out_accents, device_of(model)):
            row["validation_accents"] = fmean(float(accent_losses(model, one)["accents"]) for one in batches)
        return row

    torch.manual_seed(settings.seed)
    network = (model or Selection)(settings.model)
    run = Run(out, "selection", settings, resume, own_code(losses=losses)) if out else None
    return network, fit(network, all_losses, draw, settings, validate, run, chosen_device())


if __name__ == "__main__":
    script.main("selection", PRESETS, train)
