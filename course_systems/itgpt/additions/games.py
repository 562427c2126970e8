"""Telling placement which game a chart is for, so that drum, key and guitar charts can teach it to hear."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn

from course_systems.itgpt.chart.song import GAMES


class GameEmbedding(nn.Embedding):
    """Adds a game's vector to each beat. Dance's is zero, so a network that is told nothing writes for feet."""

    def __init__(self, width: int) -> None:
        super().__init__(len(GAMES), width, padding_idx=0)
        self.games: Tensor | None = None  # (B,) indices into GAMES, while `charting_for` lasts

    def forward(self, heard: Tensor) -> Tensor:
        """(B, T, width) to the same shape."""
        if self.games is None or not self.games.any():
            return heard
        return heard + super().forward(self.games.to(heard.device))[:, None]


@contextmanager
def charting_for(model: nn.Module, games: Tensor) -> Iterator[None]:
    """Within this block, song b of a batch is charted for the game games[b], if `model` tells games apart.

    The game is no argument of `forward`, so that every placer, a student's or a baseline, is called in one way.
    """
    embeddings = [part for part in model.modules() if isinstance(part, GameEmbedding)]
    for embedding in embeddings:
        embedding.games = games
    try:
        yield
    finally:
        for embedding in embeddings:
            embedding.games = None
