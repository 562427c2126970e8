"""How a placer is scored. Axes: M charts of a song, N sixteenth notes."""

import functools
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.data.tiers import recorded
from course_lib.settings import preset
from course_systems.itgpt.metrics.placement import slot_f1
from course_systems.projects.charts.baselines import counted_chances
from course_systems.projects.charts.data import Rhythms, songs
from course_systems.projects.charts.placement import place_rhythms, step_placer
from course_systems.projects.task import PUBLIC, Control, Measured, Project, Tensors, leakage

BAR = 16  # sixteenths
CONTROLS = {
    "listening": Control(
        "its placer does no better with the right sound than with the wrong one", least=0.025
    ),
    "leakage": Control(
        "its placer repeats these charts more closely than the sound could tell it", most=0.65
    ),
}


def excerpts(split: str, seed: int) -> list[Rhythms]:
    """A split's songs. A private seed cuts up to an eighth from each end of each, and gives it another equaliser."""
    if seed == PUBLIC:
        return songs(split)
    random, drawn = np.random.default_rng(seed), []
    for song in songs(split):
        bars = len(song.sound) // BAR
        first, last = random.integers(bars // 8 + 1, size=2)
        kept = slice(BAR * first, BAR * (bars - last))
        levels = torch.from_numpy(random.normal(0, 0.05, 20)).float()
        drawn.append(Rhythms(song.sound[kept] + levels, song.conditions, song.steps[:, kept]))
    return drawn


def _inputs(split: str, seed: int) -> Tensors:
    """Each song twice: as it is, and with its sound half a song out of time."""
    inputs: Tensors = {}
    for number, song in enumerate(excerpts(split, seed)):
        late = song.sound.roll(len(song.sound) // 2 // BAR * BAR, dims=0)
        for trial, sound in enumerate([song.sound, late], start=2 * number):
            inputs |= {f"sound {trial}": sound.half(), f"conditions {trial}": song.conditions}
    return inputs


def _perform(placer: nn.Module, inputs: Tensors) -> Tensors:
    return {
        str(trial): place_rhythms(placer, inputs[f"sound {trial}"].float(), inputs[f"conditions {trial}"])
        for trial in range(len(inputs) // 2)
    }


def _judge(placed: Tensors, split: str, seed: int) -> Measured:
    heard = excerpts(split, seed)
    right, wrong = (
        [placed[str(2 * number + late)].view(song.steps.shape).bool() for number, song in enumerate(heard)]
        for late in (0, 1)
    )
    human = [song.steps for song in heard]
    habits = [_bar_frequencies(steps) for steps in human]
    made, real, expected = (
        torch.cat([grid.float().flatten() for grid in grids]) for grids in (right, human, habits)
    )
    score = _mean_f1(right, heard)
    return Measured(
        score, {"listening": score - _mean_f1(wrong, heard), "leakage": leakage(made, real, expected)}
    )


def _bar_frequencies(steps: Tensor) -> Tensor:
    """(M, N): how often each chart of `steps` (M, N) has a step at that place in its bars."""
    length = steps.shape[1]
    bars = steps[:, : length // BAR * BAR].unflatten(1, (-1, BAR))
    return bars.float().mean(dim=1)[:, torch.arange(length) % BAR]


def _mean_f1(placed: list[Tensor], heard: list[Rhythms]) -> float:
    return fmean(slot_f1(ours.numpy(), song.steps.numpy()) for ours, song in zip(placed, heard, strict=True))


@functools.cache
def _rivals(split: str, seed: int) -> dict[str, float]:
    def counted(heard: list[Rhythms]) -> dict[float, float]:
        """The F1 of counting, at each threshold."""
        chances = [counted_chances(songs("train"), song.conditions, len(song.sound)) for song in heard]
        return {level: _mean_f1([p > level for p in chances], heard) for level in np.arange(1, 20) / 20}

    tried, heard = counted(songs("validation")), excerpts(split, seed)
    threshold = max(tried, key=tried.__getitem__)
    beats = [(torch.arange(len(song.sound)) % 4 == 0).expand_as(song.steps) for song in heard]
    return {"a step on every beat": _mean_f1(beats, heard), "slot frequencies": counted(heard)[threshold]}


PROJECT = Project(
    name="charts",
    measure="mean F1",
    build=step_placer,
    runs=("place_rhythms",),
    inputs=_inputs,
    perform=_perform,
    judge=_judge,
    controls=CONTROLS,
    rivals=_rivals,
    recorded=lambda: preset() != "smoke" and all(map(recorded, ("charts", "songs", "arcade"))),
)
