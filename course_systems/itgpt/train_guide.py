"""`course train guide`: train the network that writes a chart's rhythm from an artist's other charts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import default_collate

from course_lib.errors import CourseError
from course_lib.training import script
from course_lib.training.devices import chosen_device
from course_lib.training.extending import own_code
from course_lib.training.loop import fit
from course_lib.training.run import History, Run
from course_lib.training.settings import BelowOne, Count, LoopSettings, NonNegative, Positive, Share
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.data.corpus import chart_songs
from course_systems.itgpt.data.other_games.arcade import arcade_files, arcade_song
from course_systems.itgpt.data.packs import pack_takes
from course_systems.itgpt.experiments.guided import from_the_hardest
from course_systems.itgpt.guided.examples import draw_example, guide_examples
from course_systems.itgpt.guided.inputs import SIXTEENTH
from course_systems.itgpt.guided.model import Guide, GuideSizes
from course_systems.itgpt.guided.rhythms import THRESHOLD
from course_systems.itgpt.metrics.placement import pooled_f1

Songs = list[tuple[Chart, ...]]


@dataclass(frozen=True)
class Settings(LoopSettings):
    """The defaults made the shipped weights."""

    steps: Count = 300  # longer runs learn the 25 songs by heart
    batch: Count = 24
    learning_rate: Positive = 5e-3
    weight_decay: NonNegative = 0.1
    averaging: BelowOne = 0.99  # the decay of the weights' EMA
    validate_every: Count = 300
    model: GuideSizes = GuideSizes()
    data: str = ""  # a folder of simfile packs, in place of the course's charts
    beats: Count = 32  # in an excerpt
    songs: Count = 1000  # the most to use from each split
    arcade_share: Share = 0.25  # of the excerpts, from drum and key charts


LAPTOP = Settings()
SMOKE = replace(LAPTOP, steps=4, batch=2, validate_every=2, songs=1, model=GuideSizes(8, (1, 4)))
# The paper has no such network. This size is for hundreds of songs.
PAPER = replace(LAPTOP, steps=10_000, batch=64, learning_rate=2e-3, model=GuideSizes(width=128))
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP, "paper": PAPER}


def guide_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy a sixteenth, for `logits` and `targets` (B, ticks, 4). Kinds count only where there is a step."""
    each = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return SIXTEENTH * (each[..., 0].mean() + 0.3 * (each[..., 1:] * targets[..., :1]).mean())


def guide_songs(settings: Settings) -> tuple[Songs, Songs, Songs]:
    """The sets of charts to train on, those of other games, and those to validate on."""
    most, splits = settings.songs, ("train", "validation")
    if not settings.data:
        dance, held_out = ([song.charts for song in chart_songs(split)[:most]] for split in splits)
        return dance, [arcade_song(file)[0].charts for file in arcade_files("train")[:most]], held_out
    takes = pack_takes(Path(settings.data))
    dance, held_out = ([t.charts for t in takes[split] if len(t.charts) > 1][:most] for split in splits)
    if not (dance and held_out):
        raise CourseError(f"{settings.data}: too few of its songs have two charts or more. Add more packs.")
    return dance, [], held_out


def train(
    settings: Settings,
    out: Path | None = None,
    resume: bool = False,
    *,
    model: Callable[..., Guide] | None = None,
    loss: Callable[[Tensor, Tensor], Tensor] | None = None,
) -> tuple[Guide, History]:
    """`model` and `loss` are your own, in place of `Guide` and `guide_loss`."""
    run = Run(out, "guide", settings, resume, own_code(loss=loss)) if out else None
    *training, held_out = guide_songs(settings)
    dance, arcade = (guide_examples(songs, settings.beats) for songs in training)

    def draw(step: int) -> list[Tensor]:
        others = (torch.rand(settings.batch) < settings.arcade_share) & bool(arcade.each)
        return default_collate([draw_example(arcade if other else dance, settings.beats) for other in others])

    def losses(network: Guide, batch: list[Tensor]) -> dict[str, Tensor]:
        features, conditions, targets = batch
        return {"marks": (loss or guide_loss)(network(features, conditions).float(), targets)}

    def validate(network: Guide) -> dict[str, float]:
        """One minus the F1 of the other charts, given each song's hardest."""
        return {"validation": 1 - pooled_f1(from_the_hardest(network, held_out), THRESHOLD)}

    torch.manual_seed(settings.seed)
    network = (model or Guide)(settings.model)
    return network, fit(network, losses, draw, settings, validate, run, chosen_device())


if __name__ == "__main__":
    script.main("guide", PRESETS, train)
