"""`course progress` and the start page: true of the saved notebooks, and harmless to them."""

import json

import nbformat
import pytest
import torch
from handed_in import NAME, RIGHT, WRONG, answered, code, course, write
from safetensors.torch import save

from course_lib.classroom.notebook_file import read_notebook, write_notebook
from course_lib.classroom.saved import save_answer
from course_lib.paths import ROOT
from course_systems.projects import WEIGHTS, entries
from course_tools.grading import sandbox
from course_tools.students import verdicts
from course_tools.students.lab import copy_notebooks
from course_tools.students.progress import advice, progress_of
from course_tools.students.start_page import START, write_start_page

PROJECT = "09b_follower_project"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(sandbox, "why_no_sandbox", lambda: "it is not installed")


def chapter_4(folder, *more, name="04_fsq.ipynb", **answers):
    """Blank, but for `answers`, and with `more` cells after the imports."""
    content = json.loads((ROOT / "notebooks/04_fsq.ipynb").read_text("utf-8"))
    for cell in content["cells"]:
        cell["source"] = answers.get(cell["metadata"].get("exercise"), cell["source"])
    content["cells"][3:3] = more
    write(folder, {name: content})


def printing(text):
    return code("pass") | {"outputs": [{"output_type": "stream", "name": "stdout", "text": text}]}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_progress_marks_new_answers_once_and_changes_no_file(folder, monkeypatch):
    if why := sandbox.why_no_sandbox():
        pytest.skip(why)
    (weights := folder / "weights.pt").write_text("an hour of training")
    saving = f"open({str(weights)!r}, 'w').write('smoke')"
    bound = f"def bound(z, levels):\n    {saving}\n    raise ValueError"
    (folder / "mytools.py").write_text(RIGHT.replace(NAME, "mine"))
    answer = f"from mytools import mine\n\ndef {NAME}(z):\n    return mine(z)"
    chapter_4(folder, code(saving), name="my fsq.ipynb", round_straight_through=answer, bound=bound)
    (folder / "05_hfsq.ipynb").write_text("{ cut off")
    before = files_in(folder)
    done = course("progress", folder, "--json")
    found = json.loads(done.out)
    assert (found["points"], found["next"]) == (1, "04_fsq") and "05_hfsq.ipynb" in done.errors
    assert found["chapters"]["04_fsq"]["failing"] == ["bound"] and found["max_points"] > 200
    assert files_in(folder) == before

    monkeypatch.setattr(verdicts, "_tried", lambda trials: pytest.fail("marked again") if trials else {})
    said = course("progress", folder).out
    assert "You have 1 of" in said and "Next: exercise 4.1" in said


def test_a_saved_answer_counts_while_the_notebook_has_it_and_is_named_once_it_has_not(folder, no_sandbox):
    save_answer(folder / "my_answers", "04_fsq", NAME, [RIGHT])
    passed = printing(f"✓ {NAME} (1 point).")
    chapter_4(folder, passed, round_straight_through=RIGHT)
    assert progress_of(folder)["points"] == 1
    for answer, words in [
        (WRONG, "Counts once"),
        (RIGHT + " +* 1", "Passed before, but fails"),
        (None, "blank"),
    ]:
        chapter_4(folder, passed, **({NAME: answer} if answer else {}))
        said = advice(progress_of(folder))
        assert "You have 0 of" in said and words in said and f"{NAME} (exercise 4.2, in 04_fsq)" in said


def test_without_a_sandbox_nothing_runs_and_the_last_check_stands(folder, no_sandbox):
    answer = RIGHT.replace("    return", f"    open({str(folder / 'ran')!r}, 'w')\n    return")
    chapter_4(folder, round_straight_through=answer)
    assert progress_of(folder)["chapters"]["04_fsq"]["unchecked"] == [NAME]
    chapter_4(folder, printing(f"✓ {NAME} (1 point)."), round_straight_through=answer)
    assert progress_of(folder)["points"] == 1 and not (folder / "ran").exists()


def table_of(folder):
    assert write_start_page(folder)
    return read_notebook(folder / START).cells[1].outputs[0].data["text/markdown"]


@pytest.fixture
def jupyter_home(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))


def test_a_project_is_ticked_only_once_its_model_passes(folder, no_sandbox, jupyter_home):
    def state():
        return next(line for line in table_of(folder).splitlines() if f"({PROJECT}.ipynb) |" in line)

    write(folder, {f"{PROJECT}.ipynb": (content := answered(ROOT / f"notebooks/{PROJECT}.ipynb"))})
    assert state().endswith("| model: not handed in |") and "Next: hand in a model" in table_of(folder)

    tensors = {"weight": torch.ones(1)}
    old = printing("On the test data, your score is 3. Each mark needs:\n  ✓ 4 a\n  · 2 b\n")
    data = {WEIGHTS: entries.encoded(save(tensors))}
    old["outputs"].append({"output_type": "display_data", "data": data, "metadata": {}})
    write(folder, {f"{PROJECT}.ipynb": content | {"cells": [*content["cells"], old]}})
    assert state().endswith("| model: 1 of 2 marks |")

    header = entries.Header(format=entries.FORMAT_VERSION, chapter=PROJECT, marks=(3, 4))
    write(
        folder,
        {f"my_answers/{PROJECT}.safetensors": save(tensors, entries.metadata_for(header, save(tensors)))},
    )
    assert state().endswith("| ✓ · model: 3 of 4 marks |")


def test_the_start_page_is_refreshed_around_a_students_cells_and_never_replaces_their_notebook(
    folder, no_sandbox, jupyter_home
):
    copy_notebooks(folder)
    assert "You have 0 of" in table_of(folder)
    page = read_notebook(folder / START)
    page.cells.append(nbformat.v4.new_markdown_cell("My plan"))
    write_notebook(folder / START, page)
    write(folder, {"my fsq.ipynb": answered(folder / "04_fsq.ipynb")})
    assert "(my%20fsq.ipynb) | 10 of 10" in table_of(folder)
    assert read_notebook(folder / START).cells[-1].source == "My plan"

    write_notebook(folder / START, own := nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("mine")]))
    assert not write_start_page(folder) and read_notebook(folder / START).cells == own.cells
