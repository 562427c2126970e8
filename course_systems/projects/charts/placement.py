"""When to step: the placer, its threshold and its training.

Axes: B excerpts, N sixteenth notes, M charts of a song.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from course_lib.exercise import exercise
from course_lib.progress import progress_bar
from course_systems.itgpt.metrics.placement import slot_f1
from course_systems.projects.charts.data import Rhythms


@exercise
def step_placer() -> nn.Module:
    """A new network, whose `forward(sound, conditions)` gives a logit (B, N) for a step on each sixteenth.

    `sound` is (B, N, 8, 2, 20), for any N, and starts on a bar line. `conditions` is (B, 3). The network has a buffer
    called `threshold`, a single number, which is the probability above which to step.
    """

    class Block(nn.Module):
        def __init__(self, width: int, reach: int) -> None:
            super().__init__()
            self.norm, self.film = nn.LayerNorm(width), nn.Linear(width, 2 * width)
            self.mix = nn.Conv1d(width, width, 3, padding=reach, dilation=reach)
            self.out = nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(width, width))

        def forward(self, x: Tensor, condition: Tensor) -> Tensor:
            scale, shift = self.film(condition)[:, None].chunk(2, dim=2)
            return x + self.out(self.mix((self.norm(x) * (1 + scale) + shift).mT).mT)

    class Placer(nn.Module):
        def __init__(self, width: int = 48) -> None:
            super().__init__()
            self.register_buffer("threshold", torch.tensor(0.5))
            self.in_a_band = nn.Sequential(nn.Linear(16, 8), nn.GELU())  # the same for every band
            self.hear = nn.Sequential(nn.Dropout(0.2), nn.Linear(20 * 8, width))
            self.place, self.game = nn.Embedding(16, width), nn.Embedding(4, width)
            self.numbers = nn.Sequential(nn.Linear(2, width), nn.GELU(), nn.Linear(width, width))
            self.blocks = nn.ModuleList(Block(width, reach) for reach in (1, 2, 4, 16, 1))
            self.to_logit = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

        def forward(self, sound: Tensor, conditions: Tensor) -> Tensor:
            meter, bpm, game = conditions.unbind(dim=1)
            numbers = torch.stack([(meter - 7) / 3, (bpm - 150) / 40], dim=1)
            condition = self.numbers(numbers) + 0.3 * self.game(game.long())
            heard = self.hear(self.in_a_band(sound.flatten(2, 3).mT).flatten(2))
            x = heard + 0.3 * self.place(torch.arange(sound.shape[1]) % 16) + condition[:, None]
            for block in self.blocks:
                x = block(x, condition)
            return self.to_logit(x).squeeze(2)

    return Placer()


@exercise
def place_rhythms(placer: Any, sound: Tensor, conditions: Tensor) -> Tensor:
    """Boolean steps (M, N), for one song's `sound` (N, 8, 2, 20) and each of its charts' `conditions` (M, 3)."""
    with torch.no_grad():
        logits = placer(sound.expand(len(conditions), *sound.shape), conditions)
    return logits.sigmoid() > placer.threshold


@exercise
def tune_threshold(placer: Any, songs: list[Rhythms]) -> float:
    """Set `placer.threshold` to the one of 0.05, 0.10, ... 0.95 with the best mean F1 over `songs`, and return that F1.

    A song's F1 pools all of its charts.
    """
    with torch.no_grad():
        chances = [
            placer(s.sound.expand(len(s.steps), *s.sound.shape), s.conditions).sigmoid() for s in songs
        ]
    scores = {}
    for threshold in (twentieths / 20 for twentieths in range(1, 20)):
        each = [
            slot_f1((p > threshold).numpy(), song.steps.numpy())
            for p, song in zip(chances, songs, strict=True)
        ]
        scores[threshold] = sum(each) / len(each)
    best = max(scores, key=scores.__getitem__)
    placer.threshold.fill_(best)
    return scores[best]


@exercise
def train_placer(
    placer: Any, draw: Callable[[], Rhythms], validate: Callable[[], float], steps: int
) -> list[float]:
    """Train on `draw()` for `steps` steps. Returns the scores of `validate()`, of which higher is better.

    Validate in evaluation mode, at even intervals and after the last step.
    The placer is left as it was at its best score.
    """
    optimiser = torch.optim.AdamW(placer.parameters(), 4e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    scores: list[float] = []
    for step in progress_bar(range(1, steps + 1)):
        sound, conditions, wanted = draw()
        # Another song in another key, and through another equaliser, should get the same steps.
        sound = sound.roll(int(torch.randint(-1, 2, ())), dims=4) + 0.3 * torch.randn(len(sound), 1, 1, 1, 20)
        loss = binary_cross_entropy_with_logits(placer.train()(sound, conditions), wanted.float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % max(steps // 10, 1) == 0 or step == steps:
            placer.eval()
            scores.append(validate())
            if scores[-1] == max(scores):
                best = {name: tensor.clone() for name, tensor in placer.state_dict().items()}
    placer.load_state_dict(best)
    return scores
