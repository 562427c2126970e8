"""Masks that keep charts within what two feet can do, as they are written. Axes: B charts."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from course_systems.itgpt.additions.step_kinds import JUMPS
from course_systems.itgpt.chart.playable import allowed_table
from course_systems.itgpt.chart.timing import Timing

LANDING = 0.16  # seconds after a jump in which no other may come


class FootRules:
    def __init__(self, rhythms: list[np.ndarray], timing: Timing) -> None:
        self.table = torch.from_numpy(allowed_table())
        self.last_step = torch.tensor([len(ticks) - 1 for ticks in rhythms])
        waits = [torch.from_numpy(np.diff(timing.seconds(ticks), prepend=-np.inf)) for ticks in rhythms]
        self.too_soon = pad_sequence(waits, batch_first=True) < LANDING  # (B, T)

    def allowed(self, t: int, previous: Tensor, held: Tensor) -> Tensor:
        """The tokens (B, 256) that step t may have, after `previous` (B,) and with the panels `held` (B,) down."""
        playable = self.table[(self.last_step == t).long(), held]
        airborne = JUMPS[previous] & self.too_soon[:, t]
        return playable & ~(JUMPS & airborne[:, None])
