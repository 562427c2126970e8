"""A notebook's training has no checkpoints. If it is interrupted, it waits here for its cell to run again.

The classroom says which cell is running. Within that cell a training is known by its settings and its model's layers.
If the cell has two trainings that are alike in both, nothing tells them apart, so none of them waits.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from course_lib.training.checkpoint import Checkpoint
    from course_lib.training.settings import LoopSettings
    from course_lib.training.state import TrainingState


@dataclass
class Place:
    """How far a training has come."""

    step: int = 0
    recent: list[dict[str, float]] = field(default_factory=list)  # each step's losses, since the last record


@dataclass
class Training:
    identity: tuple[Any, ...]
    place: Place
    state: Checkpoint


@dataclass
class Cell:
    """One run of a cell."""

    earlier: list[Training] = field(default_factory=list)  # as its interrupted run left them
    trainings: list[Training] = field(default_factory=list)  # of this run, so far

    def resumable(self) -> list[Training]:
        """What its next run can take up."""
        trainings = self.trainings + self.earlier
        identities = [training.identity for training in trainings]
        distinct = all(identities.count(identity) == 1 for identity in identities)
        return trainings if distinct and any(training.place.step for training in trainings) else []


running: Cell | None = None


@contextmanager
def pausable(state: TrainingState, settings: LoopSettings) -> Iterator[Place]:
    """Where to start. If the cell's last run was interrupted, `state` is put back as that left it."""
    from course_lib.training.checkpoint import Checkpoint

    cell, place = running, Place()
    if cell is None:
        yield place
        return
    shapes = [weight.shape for weight in state.model.state_dict().values()]
    identity = (settings, repr(state.model), shapes)
    if cell.earlier and cell.earlier[0].identity == identity:
        state.restore(cell.earlier[0].state)
        place = cell.earlier.pop(0).place
        print(f"Going on from step {place.step} of {settings.steps}, where this training was.")
    elif cell.earlier:
        cell.earlier.clear()
        print("This is not the training that was interrupted, so it starts at step 0.")
    try:
        yield place
    finally:
        notes = {"history": state.history, "scores": state.best_row}
        kept = copy.deepcopy(Checkpoint("", {}, state.tensors(), notes))
        cell.trainings.append(Training(identity, place, kept))
