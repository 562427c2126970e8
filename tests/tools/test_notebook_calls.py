"""`check` and its companions, as a notebook's cells call them."""

import pytest
import torch

from course_lib.classroom import assert_complete, notebook
from course_lib.classroom.sources import exercise_sources
from course_lib.errors import CourseError
from course_lib.exercise import EXERCISES
from course_systems.reactdance.quantisers import FSQ, fsq

RIGHT = "def round_straight_through(z):\n    ran.append(1)\n    return z + (z.round() - z).detach()\n"
CHECK = "check('round_straight_through')\n"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(notebook, "_sitting", notebook._Sitting())
    for exercise in EXERCISES.values():
        monkeypatch.setattr(exercise, "answer", None)
    names = {"ran": []}

    def run(cell):
        exec(cell, names)
        return names

    run("from course_lib.classroom import *\nfrom course_systems.reactdance.quantisers.fsq import *")
    run("begin('04_fsq')")
    yield run
    for exercise in EXERCISES.values():
        exercise.answer = None


def library_calls(names):
    names["ran"].clear()
    fsq(torch.zeros(1), torch.tensor([5]))
    return len(names["ran"])


def test_a_passing_answer_runs_inside_the_library_even_if_checked_twice(run, capsys):
    assert library_calls(run(RIGHT + CHECK + CHECK)) == 1
    run("whose_code()")
    out = capsys.readouterr().out
    assert out.count("✓") == 2 and "Your code: round_straight_through. 1 of 10 points." in out


def test_after_a_failure_the_reference_runs_under_the_notebooks_own_name(run, capsys):
    names = run(RIGHT + CHECK + "def round_straight_through(z):\n    return z.round()\n" + CHECK)
    assert library_calls(names) == 0
    z = torch.tensor(0.3, requires_grad=True)
    names["round_straight_through"](z).backward()
    assert z.grad == 1
    run("whose_code()")
    assert "Reference: round_straight_through. 0 of 10 points." in capsys.readouterr().out


def test_a_method_dispatches_on_layers_that_already_exist(run):
    layer = FSQ(4, (5, 5))
    names = run(
        "def fsq_forward(self, v):\n    ran.append(1)\n    c = fsq(self.narrow(v), self.levels)\n"
        "    return Quantised(self.widen(c), codes_to_indices(c, self.levels), v.new_zeros(()))\n"
        "check('fsq_forward')\nran.clear()"
    )
    layer(torch.zeros(1, 4))
    assert names["ran"] == [1]


def test_importing_the_library_does_not_pass_for_an_answer(run, capsys):
    run(CHECK)
    assert "earns nothing" in capsys.readouterr().out


def test_the_closing_proof_needs_a_call_after_the_check(run, monkeypatch):
    checks = notebook._sitting.checks
    monkeypatch.setattr(
        notebook._sitting, "checks", {"round_straight_through": checks["round_straight_through"]}
    )
    with pytest.raises(AssertionError, match="did not pass"):
        assert_complete()
    names = run(RIGHT + CHECK)
    with pytest.raises(AssertionError, match="no cell after"):
        assert_complete()
    library_calls(names)
    assert_complete()


def test_an_unknown_exercise_says_what_to_do(run):
    with pytest.raises(CourseError, match="first cell"):
        run("check('nonsense')")


def test_an_experiment_runs_unchecked_says_so_and_leaves_the_checks_alone(run, capsys):
    names = run(
        "def shifted(z):\n    return round_straight_through(z) + 1\nuse(shifted, 'round_straight_through')"
    )
    try:
        run("whose_code()\nprogress()")
        said = capsys.readouterr().out
        assert (
            "Experiment, unchecked: round_straight_through. 0 of" in said and "an experiment, 0 calls" in said
        )
        run(exercise_sources()["fsq_forward"].solved + "\ncheck('fsq_forward')")
        assert "✓" in capsys.readouterr().out
        assert names["round_straight_through"](names["torch"].tensor(0.2)) == 1
    finally:
        run("use(None)")
    assert names["round_straight_through"](names["torch"].tensor(0.2)) == 0
    with pytest.raises(CourseError, match="no exercise called 'shifted'"):
        run("use(shifted)")
