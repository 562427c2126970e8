"""Interrupted cells. Their trainings go on when they run again, unless another cell has changed what they use."""

import inspect
import sys
from dataclasses import dataclass
from typing import Any

from course_lib.classroom.statements import Statement, statements
from course_lib.exercise import EXERCISES
from course_lib.training import pausing


@dataclass
class _Waiting:
    trainings: list[pausing.Training]
    answers: dict[str, Any]  # the functions that were in the exercises' places
    since: int  # how many cells had run


_waiting: dict[str, _Waiting] = {}  # by the cell's text
cells_run: list[str] = []


def cell_begins(source: str, names: dict[str, Any]) -> None:
    """`names` are the notebook's."""
    pausing.running = pausing.Cell()
    if waiting := _waiting.pop(source, None):
        now = _answers()
        changed = {name for name in now | waiting.answers if now.get(name) != waiting.answers.get(name)}
        since = statements(cells_run[waiting.since :])
        changed |= _altered(since, names) & _inputs(
            statements([source]), statements(cells_run[: waiting.since])
        )
        if changed:
            print(f"Starting at step 0, since {', '.join(sorted(changed))} changed after the interruption.")
        else:
            pausing.running.earlier = waiting.trainings
    cells_run.append(source)


def cell_ends() -> None:
    pausing.running = None


def say_interrupted(shell: Any, kind: type, stop: BaseException, *_: Any, **__: Any) -> None:
    """IPython calls this in place of showing the traceback. Code that knows more puts a note on the exception."""
    said = ["Interrupted.", *getattr(stop, "__notes__", [])]
    if pausing.running and (trainings := pausing.running.resumable()):
        _waiting[cells_run[-1]] = _Waiting(trainings, _answers(), len(cells_run))
        said.append("Run the cell again to go on.")
    print(*said, file=sys.stderr)


def _answers() -> dict[str, Any]:
    return {name: own for name, one in EXERCISES.items() if (own := one.experiment or one.answer)}


def _altered(run: list[Statement], names: dict[str, Any]) -> set[str]:
    """The names to which statements give a value, or whose value they alter. `torch.manual_seed(0)` alters none."""
    touched = {name for one in run for name in one.binds | one.changes}
    return {name for name in touched if not inspect.ismodule(names.get(name))}


def _inputs(cell: list[Statement], notebook: list[Statement]) -> set[str]:
    """The names that a cell takes from the notebook, itself or through the functions that it calls."""
    reads = {name: one.reads for one in notebook for name in one.binds}
    inputs: set[str] = set()
    own: set[str] = set()
    for statement in cell:
        loops = statement.binds if statement.source.startswith("for ") else frozenset()
        waiting = set(statement.reads) - own - loops
        while waiting:
            inputs.add(name := waiting.pop())
            waiting |= set(reads.get(name, ())) - inputs - own - loops
        own |= statement.binds
    return inputs
