"""The diagnostic network: it reads a chart's rhythm, and says what meter and tempo it looks written for.

It first learns that from human charts. Then it is frozen, and placement is trained to convince it.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu

from course_lib.exercise import exercise
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.layers.attention import EncoderLayer, mlp
from course_systems.itgpt.placement.conditions import ScalarEmbedding, scaled_conditions
from course_systems.itgpt.placement.sizes import THRESHOLD

METER_CLASSES = 20
BPM_CLASSES = 37  # 40, 50, ... 400


class Reader(nn.Module):
    """Logits (N, classes) from step grids (N, T, 48) and one known number (N,) from 0 to 1."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.embed, self.convolution = nn.Linear(SLOTS, width), nn.Conv1d(width, width, 7, padding=3)
        self.known = ScalarEmbedding(width)
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.layer, self.norm, self.head = (
            EncoderLayer(width, 2),
            nn.LayerNorm(width),
            mlp(width, width, classes),
        )

    @exercise
    def forward(self, grids: Tensor, known: Tensor) -> Tensor:
        """Embed `8 * grids`, convolve along the beats, apply GELU, and add the known number's embedding.

        The LSTM, the transformer layer and the norm follow. The head reads the mean over the beats.
        """
        x = self.embed(8 * grids)  # grids are sparse
        x = gelu(self.convolution(x.mT).mT) + self.known(known)[:, None]
        x = self.norm(self.layer(self.lstm(x)[0]))
        return self.head(x.mean(dim=1))


class Diagnostic(nn.Module):
    """One reader tells the meter given the tempo, and the other the tempo given the meter."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.meter, self.bpm = Reader(width, METER_CLASSES), Reader(width, BPM_CLASSES)

    def forward(self, grids: Tensor, meter: Tensor, bpm: Tensor) -> tuple[Tensor, Tensor]:
        meter, bpm = scaled_conditions(meter, bpm)
        return self.meter(grids, bpm), self.bpm(grids, meter)


def condition_classes(meter: Tensor, bpm: Tensor) -> tuple[Tensor, Tensor]:
    """The classes (N,) that the two readers should name. Class 0 is meter 1, and 40 BPM."""
    meter, bpm = scaled_conditions(meter, bpm)
    return (meter * (METER_CLASSES - 1)).round().long(), (bpm * (BPM_CLASSES - 1)).round().long()


@exercise
def ordinal_loss(logits: Tensor, target: Tensor) -> Tensor:
    """How far predictions `logits` (N, C) over ordered classes are from the classes `target` (N,): a scalar.

    For each row, sum over c the square of P(class <= c) - [target <= c]. Then take the mean of the rows.
    """
    reached = target[:, None] <= torch.arange(logits.shape[1], device=logits.device)
    return (logits.softmax(dim=1).cumsum(dim=1) - reached.float()).square().sum(dim=1).mean()


def reading_losses(diagnostic: Diagnostic, batch: tuple[Tensor, Tensor, Tensor]) -> dict[str, Tensor]:
    """Phase 1, on human grids (N, T, 48) with their meters (N,) and tempos (N,)."""
    losses = map(ordinal_loss, diagnostic(*batch), condition_classes(*batch[1:]))
    return dict(zip(("meter", "bpm"), losses, strict=True))


@exercise
def binarise(probabilities: Tensor, threshold: float) -> Tensor:
    """1 where `probabilities` (any shape) is above `threshold`, else 0, with the gradient of the identity."""
    return (probabilities > threshold).float() + (probabilities - probabilities.detach())


@exercise
def diagnostic_loss(diagnostic: nn.Module, logits: Tensor, meter: Tensor, bpm: Tensor) -> Tensor:
    """Phase 2: how little placement's `logits` (N, T, 48) look like charts for `meter` (N,) and `bpm` (N,).

    Binarise the probabilities at THRESHOLD, let `diagnostic` read them, and add its two cross-entropies.
    """
    meter_logits, bpm_logits = diagnostic(binarise(logits.sigmoid(), THRESHOLD), meter, bpm)
    meter_class, bpm_class = condition_classes(meter, bpm)
    return cross_entropy(meter_logits, meter_class) + cross_entropy(bpm_logits, bpm_class)
