"""What selection knows as it chooses a step. Axes: B charts, T steps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_systems.itgpt.additions.repetition import chart_repetition_prior
from course_systems.itgpt.additions.stance import stances_before
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.tokens import held_before
from course_systems.itgpt.features.rhythm import rhythm_inputs

START = 0  # stands before the first step. No step has this token, because it is the empty row
CONTEXT = 500  # steps
OVERLAP = 100  # steps that a chunk repeats from the one before, so that it does not start cold


class Steps(NamedTuple):
    """The network's inputs, apart from the sound. The paper's are `previous` and `gaps`, and the rest are ours."""

    previous: Tensor  # (B, T) the token before
    held: Tensor  # (B, T) the panels being held, as four bits
    stance: Tensor  # (B, T) where the feet probably are
    votes: Tensor  # (B, T, 256) the repetition prior
    gaps: Tensor  # (B, T, 2) buckets of the gaps before and after
    place: Tensor  # (B, T) the sixteenth of the bar, or 16 for a step between two
    pace: Tensor  # (B, T) the whole chart's steps a second, which stands in for its meter


def known_steps(chart: Chart, votes: np.ndarray | None = None) -> Steps:
    """The inputs for a finished chart, without the axis B. `votes` is its repetition prior, if that is known."""
    if votes is None:
        votes = chart_repetition_prior(chart.ticks, chart.tokens)
    previous = np.append(START, chart.tokens[:-1])
    held, stance = held_before(chart.tokens), stances_before(chart.tokens)
    gaps, place, pace = rhythm_inputs(chart.ticks, chart.seconds)
    return Steps(*map(torch.from_numpy, (previous, held, stance, votes, gaps, place, pace)))


def chunks(steps: int) -> Iterator[tuple[int, int, int]]:
    """(first, new, end): a chunk holds the steps from first to end, and those before new are repeats."""
    for first in range(0, max(steps - OVERLAP, 1), CONTEXT - OVERLAP):
        yield first, first + OVERLAP * (first > 0), min(first + CONTEXT, steps)
