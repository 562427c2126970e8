"""`course lab` offers a newer chapter, with all of the student's work in it, once."""

import copy
import json
import zipfile

import nbformat
import pytest
from nbformat import v4

from course_lib.classroom.notebook_file import digest, read_notebook, tags, write_notebook
from course_lib.paths import ROOT
from course_systems.projects import WEIGHTS
from course_tools.grading.reading import read_work
from course_tools.students import carrying, lab
from course_tools.students.carrying import with_the_work_of
from course_tools.students.edits import hashes, released_cells

RELEASES = sorted(path.parent.name for path in ROOT.glob("tests/released/*/stored.zip"))
PICTURE = {"image.png": {"image/png": "iVBORw0KGgo="}}
ANSWER = "def round_straight_through(z):\n    return z + (nearest(z) - z).detach()"
HELPERS = "HALF = 0.5\n\ndef nearest(z):\n    return (z + HALF).floor()  # my own way"


def stored(release, name):
    with zipfile.ZipFile(ROOT / "tests/released" / release / "stored.zip") as archive:
        return nbformat.reads(archive.read(name).decode(), 4)


def blanks(release):
    with zipfile.ZipFile(ROOT / "tests/released" / release / "stored.zip") as archive:
        return [name for name in archive.namelist() if name.startswith("blank/") and name.endswith(".ipynb")]


def today(notebook):
    return read_notebook(ROOT / f"notebooks/{notebook.metadata.course.chapter}.ipynb")


def cell_with(notebook, text):
    return next(cell for cell in notebook.cells if text in cell.source)


def replace_in(cell, old, new):
    assert old in cell.source
    cell.source = cell.source.replace(old, new)


def sources(notebook):
    return [cell.source for cell in notebook.cells]


def read_back(notebook, tmp_path):
    nbformat.validate(notebook)
    write_notebook(tmp_path / "carried.ipynb", notebook)
    return read_work(tmp_path / "carried.ipynb", "carried.ipynb")


@pytest.mark.parametrize("release", RELEASES)
def test_nothing_of_a_released_chapter_is_taken_for_the_students(release):
    for name in blanks(release):
        old = stored(release, name)
        assert released_cells(old.metadata.course.generated), "run `python -m course_tools.students.edits`"
        assert sources(with_the_work_of(old, today(old))) == sources(today(old)), name


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("release", RELEASES)
def test_answers_own_cells_notes_and_pictures_are_each_carried_once(release, stripped, tmp_path):
    old = stored(release, "blank/04_fsq.ipynb")
    (exercise := cell_with(old, "def round_straight_through")).source = ANSWER
    cell_with(old, "def bound").source = "def bound(z:\n    oops"
    cell_with(old, 'begin("').source += "\nimport fractions"
    cell_with(old, "def trained_with").source += "  # in millimetres, mind"
    written = next(cell for cell in old.cells if "written" in tags(cell))
    written.source, written.attachments = "I think so: ![](attachment:image.png)", PICTURE
    old.cells.insert(
        old.cells.index(written) + 1, v4.new_markdown_cell("![](attachment:image.png)", attachments=PICTURE)
    )
    old.cells.insert(old.cells.index(exercise), v4.new_code_cell(HELPERS))
    magic = "%time from course_lib.duet.fsq import bound\nfrom course_lib.duet.fsq import FSQ"
    old.cells.insert(3, v4.new_code_cell(magic, outputs=[v4.new_output("stream", text="my result")]))
    for cell in old.cells if stripped else []:
        cell.metadata = {}
        del cell["id"]

    new = with_the_work_of(old, today(old))
    text = json.dumps(new.cells)
    for part in (ANSWER, HELPERS, "oops", "import fractions", "mind", "I think so", "my result"):
        assert text.count(json.dumps(part)[1:-1]) == 1, part
    assert text.count("iVBORw0KGgo=") == 2 and "course_lib.duet.fsq import FSQ" not in text
    assert 0 < sources(new).index(ANSWER) - sources(new).index(HELPERS) <= 2
    assert len(new.cells) <= len(today(old).cells) + 7
    work = read_back(new, tmp_path)
    if (
        not stripped
    ):  # these notebooks are stored without their prose, so only its tag tells the written answer
        assert work.written[0].startswith("I think so") and "missing" not in work.written[0]


@pytest.mark.parametrize(
    "place", ["its cell", "its cell, untagged", "below the question", "on the question's line"]
)
def test_a_reworded_question_stays_out_of_the_answer_and_notes_are_kept(place, tmp_path, monkeypatch):
    old = read_notebook(ROOT / "notebooks/17_difficulty.ipynb")
    question = cell_with(old, "# Written question")
    question.source = question.source.rpartition("\n")[0] + "\nWhich loss would you drop?"
    old.cells[0].source += "\n\nAn old mistake."
    released = {cell.id: hashes(cell.source) for cell in old.cells}
    monkeypatch.setattr(carrying, "released_cells", lambda version: released)

    old.cells[0].source += "\n\nAsk on Friday:\n![](attachment:image.png)"
    old.cells[0].attachments = PICTURE
    if "its cell" in place:
        written = next(cell for cell in old.cells if "written" in tags(cell))
        written.source, written.metadata = "The second.", {} if "untagged" in place else written.metadata
    else:
        question.source += ("\n" if "below" in place else " ") + "The second."
    new = with_the_work_of(old, today(old))
    assert read_back(new, tmp_path).written == ["The second."]
    assert (new.cells[1].source, new.cells[1].attachments) == (
        "Ask on Friday:\n![](attachment:image.png)",
        PICTURE,
    )
    assert ("The second." in [cell.source for cell in new.cells if "written" in tags(cell)]) == (
        "its cell" in place
    )
    assert "An old mistake" not in "".join(sources(new))
    assert "has been reworded" in "".join(sources(new)) or "untagged" in place


@pytest.mark.parametrize("changed", ["no line", "another line", "the same line"])
def test_a_project_keeps_its_weights_and_its_training_cells(changed, tmp_path):
    old = stored("022a207", "blank/09b_follower_project.ipynb")
    new = today(old) if changed == "no line" else copy.deepcopy(old)
    if changed != "no line":
        ours = ("falls steadily", "keeps falling") if changed == "another line" else ("128, 16", "256, 16")
        replace_in(cell_with(new, "losses = train_follower"), *ours)
    replace_in(cell_with(old, "losses = train_follower"), "2000", "9000")
    cell_with(old, "= hand_in(").outputs = [v4.new_output("display_data", {WEIGHTS: "d2VpZ2h0cw=="})]

    work = read_back(with_the_work_of(old, new), tmp_path)
    (training,) = [cell for cell in work.code if "9000" in cell]
    assert work.weights == "d2VpZ2h0cw==" and ("keeps falling" in training) == (changed == "another line")


def test_what_an_answer_took_from_the_old_chapter_comes_with_it():
    old = stored("022a207", "blank/04_fsq.ipynb")
    new = copy.deepcopy(old)
    replace_in(cell_with(new, 'begin("'), "import torch.nn.functional as F\n", "")
    cell_with(old, "def bound").source = answer = "def bound(z, levels):\n    return F.tanh(z)"
    carried = sources(with_the_work_of(old, new))
    assert carried[carried.index(answer) - 1].endswith("import torch.nn.functional as F")


def test_a_newer_chapter_is_offered_once_and_the_old_file_stays(tmp_path):
    old, second = tmp_path / "04_fsq.ipynb", tmp_path / "04_fsq (version 2).ipynb"
    notebook = stored("3c0ee7e", "blank/04_fsq.ipynb")
    cell_with(notebook, "def round_straight_through").source = ANSWER
    write_notebook(old, notebook)
    untouched = stored("3c0ee7e", "blank/05_hfsq.ipynb")
    untouched.metadata.course.generated = digest(untouched.cells)
    write_notebook(tmp_path / "05_hfsq.ipynb", untouched)
    before = old.read_bytes()
    lab.copy_notebooks(tmp_path)
    assert lab.offer_newer(tmp_path) == {old: second} and old.read_bytes() == before
    assert (tmp_path / "05_hfsq.ipynb").read_bytes() == (ROOT / "notebooks/05_hfsq.ipynb").read_bytes()

    old.unlink()
    assert lab.copy_notebooks(tmp_path) == [] and lab.offer_newer(tmp_path) == {}
    old.write_bytes(before), second.unlink()
    assert lab.copy_notebooks(tmp_path) == [] and lab.offer_newer(tmp_path) == {}


def test_a_chapter_from_between_two_releases_is_carried_too(tmp_path):
    old = read_notebook(ROOT / "notebooks/04_fsq.ipynb")
    old.cells[0].source += "\n\nAn old mistake."
    old.metadata.course.generated = digest(old.cells)
    cell_with(old, "def round_straight_through").source = ANSWER
    write_notebook(tmp_path / "04_fsq (version 3).ipynb", old)
    (new,) = lab.offer_newer(tmp_path).values()
    carried = sources(read_notebook(new))
    assert new.name == "04_fsq (version 4).ipynb" and set(carried) - set(sources(today(old))) == {ANSWER}


def test_a_saved_notebook_holds_no_dead_widget():
    data = {"application/vnd.jupyter.widget-view+json": {"model_id": "1"}, "text/plain": "VBox()"}
    cells = [{"outputs": [{"data": data}, {"text": "printed"}]}, {}]
    lab.without_widgets({"type": "notebook", "content": {"cells": cells}}, path="a.ipynb")
    assert list(data) == ["text/plain"] and "Run this cell again" in data["text/plain"]
