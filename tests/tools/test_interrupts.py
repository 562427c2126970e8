"""Interrupted cells, in IPython's own shell: what is said is what then happens."""

import sys

import pytest
import torch
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course_lib.classroom import interrupts, notebook, shell
from course_lib.exercise import EXERCISES
from course_lib.training.devices import compute_dtype

OPENING = """
import torch
from course_lib.classroom import begin, check
from course_lib.training import LoopSettings, fit
begin("04_fsq")
scale, sizes = 1.0, {"batch": 8}

def draw(step):
    happen(step)
    return scale * torch.randn(sizes["batch"], 3)

def validate(model):
    happen("validation")
    return {"validation": model.weight.sum().item()}

def trained(steps=12, target=0):
    torch.manual_seed(0)
    model, settings = torch.nn.Linear(3, 1), LoopSettings(steps=steps, validate_every=4, averaging=0.9)
    log = fit(model, lambda model, x: {"error": (model(x) - target).square().mean()}, draw, settings, validate)
    return model.weight.tolist(), [(row["step"], row["loss"]) for row in log]
"""
GO_ON = "Interrupted. Run the cell again to go on.\n"


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a cell, and interrupts it before the `at`th batch or validation. Returns what it says."""
    for module, name in [(shell, "_at_the_start"), (interrupts, "cells_run"), (interrupts, "_waiting")]:
        monkeypatch.setattr(module, name, type(getattr(module, name))())
    monkeypatch.setattr(notebook, "_sitting", notebook._Sitting())
    monkeypatch.setenv("COURSE_VIEWERS", "stored")  # no progress bar
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    ipython = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))
    monkeypatch.setattr(shell, "_shell", lambda: ipython)

    def run(cell, at=None):
        def happen(event):
            if len(run.events) == at:
                raise KeyboardInterrupt
            run.events.append(event)

        run.events, run.names = [], ipython.user_ns
        run.names["happen"] = happen
        capsys.readouterr()
        ipython.run_cell(cell, store_history=True)
        return "".join(capsys.readouterr())

    run(OPENING)
    yield run
    for exercise in EXERCISES.values():
        exercise.answer = None


@pytest.mark.parametrize("at", [2, 4, 14, 15, 21])  # 4 and 14 are validations; 15 begins the second
def test_a_cell_goes_on_and_ends_as_an_unbroken_one(run, at):
    cell = "result = [trained(), trained(steps=8)]"
    run(cell)
    whole, events = run.names.pop("result"), run.events
    assert run(cell, at) == GO_ON
    run("print(scale)\nunrelated = 1\ntorch.manual_seed(3)")
    assert "Going on" in run(cell)
    assert run.events == events[at:] and run.names["result"] == whole
    assert run(cell) == "" and run.events == events


def test_two_cells_each_keep_their_own_training(run):
    one, other = "result = trained()", "result = trained(target=1)"
    assert run(one, at=3) == run(other, at=7) == GO_ON
    assert "from step 3" in run(one) and "from step 6" in run(other)


@pytest.mark.parametrize(("change", "name"), [("scale = 2.0", "scale"), ("sizes['batch'] = 4", "sizes")])
def test_a_training_whose_inputs_have_changed_starts_afresh_and_says_why(run, change, name):
    run("result = trained()", at=7), run(change)
    assert f"since {name} changed" in run("result = trained()") and run.events[0] == 0


def test_nothing_is_promised_where_nothing_would_go_on(run):
    assert run("for step in range(9): happen(step)", at=3) == "Interrupted.\n"
    assert run("trained()", at=0) == "Interrupted.\n"
    run("results = {}")
    alike = "for target in (0, 1, 2):\n    results[target] = results.get(target) or trained(target=target)"
    assert run(alike, at=20) == "Interrupted.\n"
    run(alike), run("expected = {target: trained(target=target) for target in (0, 1, 2)}")
    assert run.names["results"] == run.names["expected"]


def test_after_the_interrupted_check_of_a_loop_the_reference_stands_in(run):
    run("def round_straight_through(z):\n    while True:\n        happen(0)")
    said = run("check('round_straight_through')", at=50)
    assert "did not return" in said and "The reference stands in" in said and "go on from" not in said
    assert run("print(round_straight_through(torch.tensor(0.7)).item())", at=50) == "1.0\n"


def test_a_notebook_trains_in_32_bits_on_a_card_where_a_script_takes_16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    assert compute_dtype("auto", torch.device("cuda")) == torch.float16
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    assert compute_dtype("auto", torch.device("cuda")) == torch.float32
