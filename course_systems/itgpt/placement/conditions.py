"""How a network is told a chart's meter and tempo."""

from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.itgpt.layers.attention import mlp


@exercise
def scaled_conditions(meter: Tensor, bpm: Tensor) -> tuple[Tensor, Tensor]:
    """Meters from 1 to 20 and tempos from 40 to 400 BPM, each mapped on to 0 to 1, and clamped there."""
    return ((meter - 1) / 19).clamp(0, 1), ((bpm - 40) / 360).clamp(0, 1)


class ScalarEmbedding(nn.Module):
    """A number (...) from 0 to 1, as a vector (..., width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = mlp(1, width, width)

    def forward(self, value: Tensor) -> Tensor:
        return self.layers(8 * value[..., None] - 2.5)  # usual values come to lie about 0, a few units apart
