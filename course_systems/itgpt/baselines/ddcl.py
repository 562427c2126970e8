"""A small placement network in the style of DDCL, the ConvLSTM sequel to DDC.

Axes: B songs, M charts of each song, T beats.
"""

import torch
from torch import Tensor, nn

from course_systems.itgpt.baselines.ddc import with_conditions
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.placement.model import starting_logits


class ConvLSTM(nn.Module):
    """An LSTM whose state is a picture, and whose gates are convolutions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gates = nn.Conv2d(2 * channels, 4 * channels, 3, padding=1)

    def forward(self, pictures: Tensor) -> Tensor:
        """(B, T, channels, height, width) to the state after each picture, of the same shape."""
        state = cell = torch.zeros_like(pictures[:, 0])
        states = []
        for picture in pictures.unbind(dim=1):
            keep, take, show, new = self.gates(torch.cat([picture, state], dim=1)).chunk(4, dim=1)
            cell = keep.sigmoid() * cell + take.sigmoid() * new.tanh()
            states.append(state := show.sigmoid() * cell.tanh())
        return torch.stack(states, dim=1)


class BeatNetwork(nn.Module):
    """After DDCL: one ConvLSTM reads the beats from the past, another from the future, and a beat gets 48 logits."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.shrink = (
            nn.Sequential(  # a ConvLSTM on all 32 by 80 values would cost far more than all of ITGPT
                *(nn.Conv2d(3, 8, (7, 3), (2, 1), (3, 0)), nn.MaxPool2d((1, 3)), nn.ReLU()),
                *(nn.Conv2d(8, 8, 3, (2, 1), (1, 0)), nn.MaxPool2d((1, 3)), nn.GroupNorm(1, 8)),
            )
        )
        self.past, self.future = ConvLSTM(8), ConvLSTM(8)
        self.to_vector = nn.Sequential(nn.Linear(2 * 8**3, width), nn.LayerNorm(width))
        self.lstm = nn.LSTM(width + 2, width, batch_first=True, bidirectional=True)
        self.hidden, self.to_slots = nn.Linear(3 * width + 2, 2 * width), nn.Linear(2 * width, SLOTS)
        self.to_slots.bias.data = starting_logits()

    def forward(self, audio: Tensor, meters: Tensor, bpm: Tensor) -> Tensor:
        """Logits (B, M, T, 48) from `audio` (B, T, 32, 80, 3)."""
        beats = self.shrink(audio.flatten(0, 1).float().permute(0, 3, 1, 2)).unflatten(0, audio.shape[:2])
        both = torch.cat([self.past(beats), self.future(beats.flip(1)).flip(1)], dim=2)
        x = with_conditions(self.to_vector(both.flatten(2)), meters, bpm)
        x = self.hidden(torch.cat([x, self.lstm(x)[0]], dim=-1)).relu()
        return self.to_slots(x).unflatten(0, meters.shape)
