"""What a project's task is: its data, its score, the controls on that score, and the marks that it earns."""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from course_lib.paths import results
from course_lib.settings import preset
from course_systems.projects import PROJECTS

Tensors = dict[str, Tensor]
PUBLIC = 0  # the seed of the data that students see. Any other draws a private variation of them


class Control(NamedTuple):
    """A second measurement, which says whether the score is the model's own. Its limits are set on validation data."""

    objection: str  # what is wrong with a model beyond them
    least: float = -math.inf
    most: float = math.inf


class Measured(NamedTuple):
    score: float
    controls: dict[str, float]


@dataclass(frozen=True)
class Project:
    """A grader keeps the right answers to itself: a student's code gets `inputs`, and only `perform` runs it."""

    name: str
    measure: str
    build: Callable[[], nn.Module]  # the exercise that makes the model
    runs: tuple[str, ...]  # the other exercises that `perform` calls
    inputs: Callable[[str, int], Tensors]  # of a split, from a seed
    perform: Callable[[nn.Module, Tensors], Tensors]
    judge: Callable[[Tensors, str, int], Measured]
    controls: dict[str, Control]
    rivals: Callable[[str, int], dict[str, float]]  # a trivial method's score, and a good simple one's
    recorded: Callable[[], bool]  # whether the data are those that our solution was measured on
    better: int = 1  # or -1, if a lower score is
    set_with: dict[str, float] | None = None  # the test scores behind the marks, if they are not today's

    def measured(self, model: nn.Module, split: str, seed: int = PUBLIC) -> Measured:
        with torch.no_grad():
            return self.judge(self.perform(model.eval(), self.inputs(split, seed)), split, seed)

    def scored(self, model: nn.Module, split: str) -> float:
        return self.measured(model, split).score

    def baselines(self, split: str, seed: int = PUBLIC) -> dict[str, float]:
        return self.rivals(split, seed)

    def steps(self, split: str, seed: int = PUBLIC) -> dict[str, float]:
        """The score that earns each mark. The second is the pass mark, and the last two need the recordings.

        On the public data they are published figures, and so the same on every computer. On a private variation the
        baselines are measured afresh. Our solution's score moves less than theirs, and so is kept.
        """
        published = dict(self.set_with or results("projects")[self.name][split])
        ours = published.pop("ours")
        least_lead = abs(ours - list(published.values())[1]) / 2  # however well a draw suits the baseline
        as_published = seed == PUBLIC and self.recorded() and preset() != "smoke"
        baselines = published if as_published else self.baselines(split, seed)
        (trivial, first), (simple, second) = baselines.items()
        steps = {f"beats {trivial}": first, f"beats {simple}: the pass mark": second}
        if self.recorded():
            lead = self.better * max(self.better * (ours - second), least_lead)
            steps["halfway from there to ours"] = second + lead / 2
            steps["about as good as ours"] = second + 0.85 * lead
        return steps

    def reached(self, score: float, steps: dict[str, float]) -> list[str]:
        return [name for name, needed in steps.items() if self.better * (score - needed) > 0]

    def objection(self, measured: Measured) -> str:
        """Why this score earns no marks; nothing, if it is the model's own."""
        for name, control in self.controls.items():
            if not control.least <= measured.controls[name] <= control.most:
                return control.objection
        return ""


def project_of(chapter: str) -> Project:
    return importlib.import_module(f"{__package__}.{PROJECTS[chapter]}").PROJECT


def chapter_for(project: Project) -> str:
    return next(chapter for chapter, name in PROJECTS.items() if name == project.name)


def leakage(made: Tensor, real: Tensor, expected: Tensor) -> float:
    """The share of what a baseline could not foresee, `real - expected`, that is in `made`. All have one shape.

    It is the slope of a regression. So it is 0 for the baseline, and 1 for a copy of `real`, whatever noise is added.
    """
    surprise = real - expected
    return float(((made - expected) * surprise).sum() / surprise.square().sum())
