"""An LSTM for selection that trains on our charts: beside DDC's, it separates the design from the data."""

from torch import Tensor, nn

from course_systems.itgpt.chart.tokens import TOKENS
from course_systems.itgpt.features.rhythm import GAP_EDGES, PLACES
from course_systems.itgpt.selection.inputs import Steps


class StepLSTM(nn.Module):
    """After DDC's selection: two LSTM layers over the token before, the gaps and the place in the bar. No audio."""

    def __init__(self, width: int = 128, dropout: float = 0.1) -> None:
        super().__init__()
        self.token, self.place = nn.Embedding(TOKENS, width), nn.Embedding(PLACES, width)
        self.gaps = nn.Embedding(len(GAP_EDGES) + 1, width // 2)
        self.gaps.weight.data *= 0.3
        self.place.weight.data *= 0.3
        self.lstm = nn.LSTM(width, width, 2, batch_first=True, dropout=dropout)
        self.to_tokens = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, TOKENS))

    def forward(self, steps: Steps) -> Tensor:
        """Logits (B, T, 256)."""
        x = self.token(steps.previous) + self.gaps(steps.gaps).flatten(-2) + self.place(steps.place)
        return self.to_tokens(self.lstm(x)[0])
