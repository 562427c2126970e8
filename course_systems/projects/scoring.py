"""From an entry to its marks. `hand_in` and the grader both come this way, and differ only in where the model runs."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import torch
from safetensors.torch import load, load_file, save
from torch import Tensor

from course_lib.classroom.sources import withheld
from course_lib.errors import CourseError
from course_lib.exercise import EXERCISES
from course_lib.paths import ROOT
from course_systems.projects import MOST_WEIGHTS, PASS_MARK
from course_systems.projects.performing import DidNotRun
from course_systems.projects.task import PUBLIC, Measured, Project, Tensors

# Runs the entry's model, trained or new, on inputs. They and its outputs are safetensors files.
Run = Callable[[bytes, bool], bytes]

_one_at_a_time = threading.Lock()  # the data are read once, and MuJoCo's handler of warnings is global


@dataclass(frozen=True)
class Mark:
    steps: dict[str, float]  # the score that each mark needs
    score: float | None = None
    reached: list[str] = field(default_factory=list)
    problem: str = ""  # why it earns none


def steps_for(project: Project, seed: int = PUBLIC) -> dict[str, float]:
    with _on_the_references():
        return project.steps("test", seed)


def mark_entry(project: Project, entry: bytes, run: Run, seed: int = PUBLIC) -> Mark:
    """Raises DidNotRun if the trained model gives no output."""
    steps, weights = steps_for(project, seed), load(entry)
    if (size := sum(weight.numel() for weight in weights.values())) > MOST_WEIGHTS:
        return Mark(steps, problem=f"its model has {size:,} weights, and the limit is {MOST_WEIGHTS:,}")
    if source := copied_from(weights):
        return Mark(steps, problem=f"its model has weights from {source}, which ships with the course")
    measured = _measured(project, run, True, seed)
    if not math.isfinite(measured.score):
        return Mark(steps, problem="its model's output is not finite")
    reached = project.reached(measured.score, steps)
    if not reached:
        return Mark(steps, measured.score)
    if problem := project.objection(measured):
        return Mark(steps, measured.score, problem=problem)
    with contextlib.suppress(DidNotRun):  # a model may well need its statistics in order to run
        if len(project.reached(_measured(project, run, False, seed).score, steps)) >= PASS_MARK:
            problem = "its model passes before it is trained, so the score is not that of its weights"
            return Mark(steps, measured.score, problem=problem)
    return Mark(steps, measured.score, reached)


def _measured(project: Project, run: Run, trained: bool, seed: int) -> Measured:
    with _on_the_references():
        inputs = {name: tensor.contiguous().clone() for name, tensor in project.inputs("test", seed).items()}
    outputs = run(save(inputs), trained)
    with _on_the_references():
        try:
            return project.judge(load(outputs), "test", seed)
        except CourseError:
            raise
        except Exception as error:  # the student's code may have returned anything at all
            raise DidNotRun(f"its output could not be scored ({type(error).__name__}).") from None


@contextlib.contextmanager
def _on_the_references() -> Iterator[None]:
    """Set a student's answers and experiments aside, so that the task is the same for everyone."""
    with _one_at_a_time:
        lacking = withheld()  # in a closed lab, these have only the student's answer
        own = [(entry, entry.answer, entry.experiment) for entry in list(EXERCISES.values())]
        for name, entry in list(EXERCISES.items()):
            entry.answer = entry.answer if name in lacking else None
            entry.experiment = None
        try:
            yield
        finally:
            for entry, answer, experiment in own:
                entry.answer, entry.experiment = answer, experiment


def copied_from(weights: Tensors) -> str:
    """The name of a shipped file that has one of these layers, or nearly, whatever its name, shape or scale."""
    for weight in weights.values():
        for name, shipped in _shipped_layers().get(weight.numel(), []):
            if abs(_direction(weight) @ shipped) > 0.98:
                return name
    return ""


@functools.cache
def _shipped_layers() -> dict[int, list[tuple[str, Tensor]]]:
    """By size, the learned matrices that are too large to be alike by chance."""
    layers: dict[int, list[tuple[str, Tensor]]] = {}
    for path in sorted(ROOT.glob("assets/weights/*.safetensors")):
        for name, weight in load_file(path).items():
            if name.endswith(".weight") and weight.ndim > 1 and weight.numel() >= 2000:
                layers.setdefault(weight.numel(), []).append((path.name, _direction(weight)))
    return layers


def _direction(weight: Tensor) -> Tensor:
    values = weight.flatten().float()
    return torch.nn.functional.normalize(values - values.mean(), dim=0)
