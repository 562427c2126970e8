"""An interrupted training goes on when its cell is run again, and ends as if nothing had happened."""

import json
import re

import pytest
import torch

from course_lib.paths import ROOT
from course_systems.projects import PROJECTS

SET_UP = """
import signal
import numpy as np
import torch
from course_systems.projects.resuming import resumable

def train(model, steps):
    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(steps):
        ran.append(step)
        for _ in range(interrupts.count(len(ran))):
            signal.raise_signal(signal.SIGINT)
        optimiser.zero_grad()
        (model(torch.randn(4, 2)) - np.random.rand()).square().mean().backward()
        with torch.no_grad():
            optimiser.step()
        schedule.step()
    return "done"
"""
NEW_MODEL = "torch.manual_seed(0); np.random.seed(0); model, ran = torch.nn.Linear(2, 1), []"
TRAIN = "result = resumable(train, model, 10)"


def interrupted(cell, source=TRAIN):
    with pytest.raises(KeyboardInterrupt) as stop:
        cell(source)
    return " ".join(getattr(stop.value, "__notes__", []))


def test_it_goes_on_to_the_weights_of_a_run_that_was_not_interrupted(cell):
    cell(f"{SET_UP}\n{NEW_MODEL}\ninterrupts = []")
    whole = cell(TRAIN)["model"].weight.clone()
    cell(f"{NEW_MODEL}\ninterrupts = [3, 7]")
    assert "go on from the optimiser's step 3" in interrupted(cell)
    assert torch.is_grad_enabled()
    cell("torch.randn(5), np.random.rand()")
    assert "step 7" in interrupted(cell)
    names = cell(TRAIN)
    assert (names["result"], names["ran"]) == ("done", list(range(10)))
    assert torch.equal(names["model"].weight, whole)


def test_a_new_model_starts_at_step_0(cell):
    cell(f"{SET_UP}\n{NEW_MODEL}\ninterrupts = [3]")
    interrupted(cell)
    cell(f"{NEW_MODEL}\ninterrupts = []")
    assert cell(TRAIN)["ran"] == list(range(10))


def test_a_length_that_another_cell_has_changed_is_not_ignored(cell):
    cell(f"{SET_UP}\n{NEW_MODEL}\ninterrupts, STEPS = [3], 10")
    interrupted(cell, "resumable(train, model, STEPS)")
    cell("interrupts, STEPS, ran = [], 5, []")
    assert cell("resumable(train, model, STEPS)")["ran"] == list(range(5))


def test_two_trainings_each_keep_their_place(cell):
    cell(f"{SET_UP}\n{NEW_MODEL}\nother, interrupts = torch.nn.Linear(2, 1), [3, 5]")
    interrupted(cell)
    interrupted(cell, "resumable(train, other, 4)")
    cell(TRAIN)
    assert cell("resumable(train, other, 4)")["ran"] == [0, 1, 2, 0, 1, *range(3, 10), 2, 3]


def test_a_second_interrupt_ends_the_loop_and_promises_nothing(cell):
    cell(f"{SET_UP}\n{NEW_MODEL}\ninterrupts = [3, 3]")
    assert interrupted(cell) == ""
    assert cell(TRAIN)["ran"] == [0, 1, 2, *range(10)]


@pytest.mark.parametrize("chapter", PROJECTS)
def test_no_cell_that_can_go_on_makes_its_model_anew(chapter):
    cells = json.loads((ROOT / f"notebooks/{chapter}.ipynb").read_text("utf-8"))["cells"]
    training = [text for cell in cells if "= resumable(" in (text := "".join(cell["source"]))]
    assert len(training) >= 2
    assert not any(re.search(r"_(model|agent|placer|prior)\(\)|manual_seed", text) for text in training)
