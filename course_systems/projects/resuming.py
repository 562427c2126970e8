"""A student's training loop keeps no checkpoints. An interrupt suspends it between two steps, to go on later."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from greenlet import getcurrent, greenlet
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_post_hook

from course_lib.classroom.shell import cells_so_far
from course_lib.exercise import EXERCISES

Result = TypeVar("Result")


@dataclass
class _Training:
    loop: greenlet  # a call stack of its own, which can be left and returned to
    begun_with: list[Any]  # its models and numbers, and the answers that were in use
    steps: int = 0
    random_state: tuple[Tensor, Any] | None = None  # torch's and NumPy's, while it is suspended


_suspended: dict[str, _Training] = {}  # by the text of the cell


def resumable(train: Callable[..., Result], *arguments: Any) -> Result:
    """`train(*arguments)`. If it is interrupted, running its cell again goes on, with the optimiser as it was.

    It starts afresh if the cell, one of the answers, or a model or a number among the `arguments` has changed since.
    """
    cell = "".join(cells_so_far()[-1:])
    begun_with: list[Any] = [one for one in arguments if isinstance(one, nn.Module | int | float)]
    begun_with += [entry.answer for entry in EXERCISES.values() if entry.answer]
    training = _suspended.pop(cell, None)
    if training and training.random_state and training.begun_with == begun_with:
        print(f"Going on from the optimiser's step {training.steps}, where this training was interrupted.")
        torch.set_rng_state(training.random_state[0])
        np.random.set_state(training.random_state[1])
    else:
        if training:
            print("A model, a number or an answer has changed since the interrupt, so this starts at step 0.")
        training = _Training(greenlet(lambda: train(*arguments)), begun_with)
    result = _until_interrupted(training)
    if training.loop.dead:
        return result
    training.random_state = torch.get_rng_state(), np.random.get_state()
    _suspended[cell] = training
    stop = KeyboardInterrupt()
    stop.add_note(f"Run the cell again to go on from the optimiser's step {training.steps}.")
    raise stop


def _until_interrupted(training: _Training) -> Any:
    """Run the loop to its end, or to the first step after an interrupt. A second interrupt ends it at once."""
    caller, interrupts = getcurrent(), []

    def note_interrupt(*_: Any) -> None:
        interrupts.append(1)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def after_step(*_: Any) -> None:
        training.steps += 1
        if interrupts:
            with torch.enable_grad():  # the loop may be inside `no_grad`, and the notebook is not
                caller.switch()

    hook = register_optimizer_step_post_hook(after_step)
    handler = signal.signal(signal.SIGINT, note_interrupt)
    try:
        return training.loop.switch()
    finally:
        signal.signal(signal.SIGINT, handler)
        hook.remove()
