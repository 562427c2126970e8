"""Selection's examples: excerpts of charts, as steps. Axes: B charts, T steps."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from course_lib.exercise import EXERCISES
from course_systems.itgpt.additions.repetition import chart_repetition_prior
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.tokens import MIRRORED, MIRRORS, mirror_tokens
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.features.frames import step_frames
from course_systems.itgpt.selection.inputs import START, Steps, known_steps
from course_systems.itgpt.selection.model import AHEAD

if TYPE_CHECKING:
    from course_systems.itgpt.train_selection import Settings

PADDING = -100  # a target that cross_entropy ignores


class Batch(NamedTuple):
    steps: Steps
    targets: Tensor  # (B, T) tokens, or PADDING
    windows: Tensor  # (N, 21, 80, 3): the sound of the batch's first N places, counted row by row
    progress: Tensor  # the share of training that is done


def draw_steps(takes: list[Take], settings: "Settings", step: int) -> Batch:
    """Excerpts of random charts, the longer ones more often, each in a random mirror."""
    length = settings.lengths[step % len(settings.lengths)]
    progress = step / settings.steps
    charts = [(chart, take.mel) for take in takes for chart in take.charts if len(chart.ticks) > AHEAD]
    odds = torch.tensor([float(len(chart.ticks)) for chart, _ in charts])
    count = max(settings.batch // length, 1)
    drawn = [charts[index] for index in torch.multinomial(odds, count, replacement=True)]

    rows, places = zip(*(_excerpt(chart, length) for chart, _ in drawn), strict=True)
    *inputs, targets = (pad_sequence(list(part), batch_first=True) for part in zip(*rows, strict=True))
    steps = Steps(*inputs)
    steps.previous[torch.rand(targets.shape) < progress * settings.token_dropout] = START

    width, windows = targets.shape[1], []
    for row, ((chart, mel), where) in enumerate(zip(drawn, places, strict=True)):
        if (still_to_hear := settings.heard - row * width) > 0:
            windows.append(step_frames(mel, np.resize(chart.seconds[where], width)[:still_to_hear]))
    targets = targets.masked_fill(targets == 0, PADDING)
    return Batch(steps, targets, torch.from_numpy(np.concatenate(windows)), torch.tensor(progress))


def _excerpt(chart: Chart, length: int) -> tuple[list[Tensor], slice]:
    """The inputs and then the tokens of a random stretch of `chart` in a random mirror; and where it lies."""
    mirror = int(torch.randint(len(MIRRORS), ()))
    first = int(torch.randint(max(len(chart.ticks) - length, 0) + 1, ()))
    where = slice(first, first + length)
    inputs, tokens = _in_each_mirror(chart, _versions_in_use())[mirror]
    steps = Steps(*(part[where] for part in inputs))
    steps = steps._replace(votes=steps.votes[:, MIRRORED[mirror]].float())
    return [*steps, torch.from_numpy(tokens[where])], where


def _versions_in_use() -> tuple[object, ...]:
    """A student's versions of the exercises that the inputs come from. With others, they are worked out again."""
    entries = (EXERCISES[name] for name in ("rows_to_tokens", "mirror_tokens", "gap_buckets", "count_votes"))
    return tuple(entry.experiment or entry.answer for entry in entries)


@functools.lru_cache(maxsize=4096)
def _in_each_mirror(chart: Chart, versions: tuple[object, ...]) -> list[tuple[Steps, np.ndarray]]:
    """A chart's inputs and tokens in each mirror. They share one repetition prior, whose columns are not mirrored."""
    votes = chart_repetition_prior(chart.ticks, chart.tokens).astype(np.float16)
    mirrored = [mirror_tokens(chart.tokens, order) for order in MIRRORS.values()]
    return [(known_steps(replace(chart, tokens=tokens), votes), tokens) for tokens in mirrored]
