"""A student's own folder, in real kernels: answers that carry forward, progress, and mended chapters."""

import json
import os
import shutil

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from typer.testing import CliRunner

from course_lib.classroom.notebook_file import read_notebook, tags, write_notebook
from course_lib.classroom.registry import chapter_checks, chapters
from course_lib.classroom.saved import load_answers, save_answer
from course_lib.classroom.sources import exercise_sources
from course_lib.exercise import EXERCISES
from course_lib.paths import ROOT
from course_tools.authoring import lab
from course_tools.cli import app

BEGIN = """import torch
from torch import Tensor
from course_lib.classroom import *
from course_systems.reactdance.quantisers import fsq
begin("{}")"""
HELPERS = (
    "HALF = 0.5\n\ndef nearest(z):\n    return (z + HALF).floor()  # my own way\n\ndef unused():\n    pass"
)
ANSWER = "def round_straight_through(z):\n    return z + (nearest(z) - z).detach()"
SOLVED, CHECK = exercise_sources()["round_straight_through"].solved, "check('round_straight_through')"
WHAT_RAN = """from course_lib.exercise import EXERCISES
print(*(name for name, one in EXERCISES.items() if one.calls and one.answer))"""
CALL = "whose_code()\n_ = fsq(torch.zeros(1), torch.tensor([5]))"


def a_students_environment():
    return {name: value for name, value in os.environ.items() if name != "COURSE_ANSWERS"} | {
        "PYTHONPATH": str(ROOT)
    }


@pytest.fixture
def kernel(tmp_path):
    """Starts kernels in the student's folder. Each is a function from a cell to all that the student sees."""
    started = []

    def start(chapter):
        manager, client = start_new_kernel(cwd=tmp_path, env=a_students_environment())
        started.append((manager, client))

        def run(cell):
            seen = []

            def note(message):
                seen.append(
                    message["content"].get("text") or "\n".join(message["content"].get("traceback", []))
                )

            client.execute_interactive(cell, output_hook=note, stop_on_error=False, timeout=300)
            return "".join(seen)

        run.opening = run(BEGIN.format(chapter))
        return run

    yield start
    for manager, client in started:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture(autouse=True)
def no_answers_left():
    yield
    for exercise in EXERCISES.values():
        exercise.answer = None


def test_an_answer_is_saved_with_its_helpers_and_runs_in_a_later_chapter(kernel, tmp_path):
    run = kernel("04_fsq")
    assert "0 of 10 points" in run.opening
    run(HELPERS), run(ANSWER)
    assert "Saved as my_answers" in run(CHECK)
    text = (tmp_path / "my_answers/round_straight_through.py").read_text()
    assert "# my own way" in text and "HALF = 0.5" in text and "unused" not in text

    later = kernel("05_hfsq")
    assert "1 answer of yours" in later.opening
    assert "From other chapters: 1 yours, of 2 that ran" in later(CALL)
    assert "1 of 10 points" in later("begin('04_fsq')")


def test_the_notebook_tells_the_truth_about_whose_code_ran(kernel):
    run = kernel("04_fsq")
    run(SOLVED), run(CHECK)
    assert "round_straight_through" not in run("whose_code()")
    assert "Your code: round_straight_through." in run(CALL)
    run(SOLVED + " + 1")
    said = run(CALL)
    assert "Edited since its check" in said and "Your code" not in said

    run(SOLVED), run(CHECK), run(SOLVED + " +* 1")
    assert "✗ round_straight_through: its cell stopped with a SyntaxError" in run(CHECK)
    run(
        "def round_straight_through(z):\n"
        "    if z.dim() != 1:\n        return round_straight_through(z.reshape(-1)).view(z.shape)\n"
        "    return z + (z.round() - z).detach()"
    )
    assert "✓" in run(CHECK) and "✓" in run(CHECK)

    assert run("check('nonsense')").count("\n") == 0
    assert run("raise KeyboardInterrupt").strip() == "Interrupted."


@pytest.mark.parametrize("chapter", chapters())
def test_every_solution_works_apart_from_its_notebook(tmp_path, chapter):
    cells = [
        c.source for c in read_notebook(ROOT / f"solutions/{chapter}.ipynb").cells if c.cell_type == "code"
    ]
    for name in chapter_checks(chapter):
        assert f"def {name}(" in save_answer(tmp_path, chapter, name, cells).read_text()
    assert load_answers(tmp_path) == list(chapter_checks(chapter))


def test_the_capstone_and_the_demo_run_on_answers_from_all_three_parts(tmp_path):
    """Each chapter is answered in a fresh kernel, in order. Only with --full is that all of them."""
    some = ["07_blc", "12_tracking", "19_generator", "20_capstone"]
    for chapter in some if os.environ["COURSE_PRESET"] == "smoke" else chapters():
        notebook = read_notebook(ROOT / f"solutions/{chapter}.ipynb")
        if chapter != "20_capstone":  # leave out its trainings and its pictures
            needed = {"exercise", "check", "shown"}
            notebook.cells = [c for c in notebook.cells if needed & set(tags(c)) or 'begin("' in c.source]
        else:
            notebook.cells.append(nbformat.v4.new_code_cell(WHAT_RAN))
        environment = a_students_environment() | {"COURSE_PRESET": "smoke", "COURSE_VIEWERS": "stored"}
        NotebookClient(notebook, timeout=600).execute(cwd=tmp_path, env=environment)
        if chapter == "20_capstone":
            ran = set(notebook.cells[-1].outputs[0].text.split())
    assert {"denoise_blocks", "has_failed", "sample_nucleus"} <= ran

    command = ["demo", "--out", str(tmp_path / "demo"), "--mine", str(tmp_path)]
    said = CliRunner().invoke(app, command).stdout
    assert all(name in said for name in ("were yours", "denoise_blocks", "has_failed", "sample_nucleus"))


def test_no_saved_answer_is_ever_lost(tmp_path, capsys):
    path = save_answer(tmp_path, "04_fsq", "round_straight_through", [HELPERS, ANSWER])
    first = path.read_text()
    save_answer(tmp_path, "04_fsq", "round_straight_through", [SOLVED])
    assert (tmp_path / "set_aside/round_straight_through_1.py").read_text() == first

    path.write_bytes(("\ufeff# a note\n" + path.read_text()).replace("\n", "\r\n").encode())
    assert load_answers(tmp_path) == ["round_straight_through"] and "# a note" in path.read_text()
    EXERCISES["round_straight_through"].answer = None
    path.write_text(broken := path.read_text().replace(".detach()", ""))
    assert load_answers(tmp_path) == [] and "no longer passes" in capsys.readouterr().err
    assert (tmp_path / "set_aside/round_straight_through_2.py").read_text() == broken

    path.write_text(newer := first.replace("Format 1", "Format 2"))
    assert load_answers(tmp_path) == [] and "newer version" in capsys.readouterr().err
    assert path.read_text() == newer


def answered(path, **answers):
    notebook = read_notebook(path)
    for cell in notebook.cells:
        cell.source = answers.get(
            cell.metadata.get("exercise", "written" * ("written" in tags(cell))), cell.source
        )
    write_notebook(path, notebook)
    return notebook


def test_progress_marks_the_notebooks_and_says_what_is_next(tmp_path):
    lab.copy_notebooks(tmp_path)
    answered(
        tmp_path / "04_fsq.ipynb", round_straight_through=SOLVED, bound="def bound(z, levels):\n    return z"
    )
    (tmp_path / "04_fsq.ipynb").rename(tmp_path / "my fsq.ipynb")
    (tmp_path / "05_hfsq.ipynb").write_text("{ cut off")
    result = CliRunner().invoke(app, ["progress", str(tmp_path), "--json"])
    found = json.loads(result.stdout)
    assert (found["points"], found["next"]) == (1, "04_fsq") and "05_hfsq.ipynb" in result.stderr
    assert found["chapters"]["04_fsq"]["max_points"] == 10 and found["max_points"] > 200
    assert "Next: exercise 4.1" in CliRunner().invoke(app, ["progress", str(tmp_path)]).stdout

    assert lab.write_start_page(tmp_path)
    assert (
        "(my%20fsq.ipynb) | 1 of 10"
        in read_notebook(tmp_path / lab.START).cells[1].outputs[0].data["text/markdown"]
    )
    write_notebook(
        tmp_path / lab.START, own := nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("mine")])
    )
    assert not lab.write_start_page(tmp_path) and read_notebook(tmp_path / lab.START).cells == own.cells


def test_a_mended_chapter_arrives_beside_the_old_with_its_answers(tmp_path):
    for name in ("04_fsq.ipynb", "05_hfsq.ipynb"):
        shutil.copy(ROOT / "notebooks" / name, tmp_path)
        notebook = read_notebook(tmp_path / name)
        notebook.cells[0].source += "\n\nAn old mistake."
        notebook.metadata.course.generated = lab.digest(notebook.cells)
        write_notebook(tmp_path / name, notebook)
    old = tmp_path / "04_fsq.ipynb"
    notebook = answered(
        old, round_straight_through=ANSWER, bound="def bound(z:\n    oops", written="I think so."
    )
    notebook.cells.insert(3, nbformat.v4.new_code_cell(HELPERS))
    write_notebook(old, notebook)
    before = old.read_bytes()

    assert lab.offer_mended(tmp_path) == {old: tmp_path / "04_fsq (version 2).ipynb"}
    assert old.read_bytes() == before and lab.offer_mended(tmp_path) == {}
    text = "\n".join(cell.source for cell in read_notebook(tmp_path / "04_fsq (version 2).ipynb").cells)
    assert all(part in text for part in (ANSWER, "# my own way", "HALF = 0.5", "oops", "I think so."))
    assert "An old mistake" not in text + (tmp_path / "05_hfsq.ipynb").read_text()


def test_a_saved_notebook_holds_no_dead_widget():
    data = {"application/vnd.jupyter.widget-view+json": {"model_id": "1"}, "text/plain": "VBox()"}
    cells = [{"outputs": [{"data": data}, {"text": "printed"}]}, {}]
    lab.without_widgets({"type": "notebook", "content": {"cells": cells}}, path="a.ipynb")
    assert list(data) == ["text/plain"] and "Run this cell again" in data["text/plain"]
