"""Charts that are being written, as selection's inputs. Axes: B charts, T steps of the longest."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from course_systems.itgpt.additions.repetition import repetition_prior, rhythm_clues
from course_systems.itgpt.additions.stance import AT_REST, stance_table
from course_systems.itgpt.additions.step_kinds import HOLD_BITS, RELEASE_BITS
from course_systems.itgpt.chart.timing import Timing
from course_systems.itgpt.chart.tokens import TOKENS
from course_systems.itgpt.features.rhythm import rhythm_inputs
from course_systems.itgpt.selection.inputs import START, Steps


def padded(arrays: Iterable[np.ndarray]) -> Tensor:
    """Arrays (steps, ...) of unequal lengths as one tensor (B, T, ...), with zeros after the shorter ones."""
    return pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True)


class Draft:
    """The rhythms are known from the start. Each other input is filled in once the step before it is written."""

    def __init__(self, rhythms: list[np.ndarray], timing: Timing) -> None:
        self.lengths = [len(ticks) for ticks in rhythms]
        self.length = max(self.lengths)
        self.real = torch.arange(self.length) < torch.tensor(self.lengths)[:, None]  # False on padding

        known = [rhythm_inputs(ticks, timing.seconds(ticks)) for ticks in rhythms]
        self.gaps, self.place, self.pace = map(padded, zip(*known, strict=True))
        self.clues = padded(rhythm_clues(ticks[None])[0] for ticks in rhythms).numpy()

        self.previous = torch.full((len(rhythms), self.length + 1), START)  # entry t + 1 is step t's token
        self.held = torch.zeros_like(self.previous)
        self.stance = torch.full_like(self.previous, AT_REST)
        self.next_stance = torch.from_numpy(stance_table())
        self.votes = torch.zeros(len(rhythms), self.length, TOKENS)
        self._vote(0)

    def steps(self, first: int, end: int) -> Steps:
        """The inputs of the steps from `first` up to `end`."""
        inputs = self.previous, self.held, self.stance, self.votes, self.gaps, self.place, self.pace
        return Steps(*(part[:, first:end] for part in inputs))

    def write(self, t: int, tokens: Tensor) -> None:
        """Give step t its `tokens` (B,)."""
        self.previous[:, t + 1] = tokens
        self.held[:, t + 1] = self.held[:, t] & ~RELEASE_BITS[tokens] | HOLD_BITS[tokens]
        self.stance[:, t + 1] = self.next_stance[self.stance[:, t], tokens]
        if t + 1 < self.length:
            self._vote(t + 1)

    def tokens(self) -> list[np.ndarray]:
        """Each chart's tokens (steps,)."""
        return [row[1 : 1 + length].numpy() for row, length in zip(self.previous, self.lengths, strict=True)]

    def _vote(self, t: int) -> None:
        votes = repetition_prior(self.clues, self.previous[:, 1:].numpy(), t, t + 1)
        self.votes[:, t] = torch.from_numpy(votes[:, 0])
