"""A grade book that is already there: interrupting, resuming and marking again."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from handed_in import HEAD, WRONG, code, course, notebook, rows_of, write

from course_tools.grading import marking
from course_tools.grading.journal import VERSION
from course_tools.grading.marks import Outcome
from course_tools.grading.places import Places

GRADE = ("grade", "in", "--no-sandbox", "--jobs", 1)
SCORES = {"a": 10, "b": 7, "c": 4}
WHOLE = {f"{name}.ipynb": str(score) for name, score in SCORES.items()}


def scoring(score):
    return {"cells": [code('begin("04_fsq")'), code(str(score))]}


def quick_marks(marks, work, runner, points):
    time.sleep(0.01)
    marks.outcomes = [Outcome("bound", "", int(work.code[1]), True, "")]
    return marks


def scores(path):
    return {name: row["score"] for name, row in rows_of(path).items()}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_an_interrupted_run_keeps_its_rows_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asleep = notebook(HEAD + "    import time\n    time.sleep(1000)")
    write(tmp_path / "in", {"a.ipynb": notebook(WRONG), "b.ipynb": asleep})
    command = [sys.executable, "-m", "course_tools", "grade", "in", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("[1/2] a.ipynb: 9/10")
        assert scores("grades.csv") == {"a.ipynb": "9"}
        process.send_signal(
            signal.SIGTERM if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else signal.SIGINT
        )
        errors = process.communicate()[1]
    assert process.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    assert scores("grades.csv") == {"a.ipynb": "9"} and (tmp_path / "grades-feedback/a.html").exists()

    with open("grades-journal.jsonl", "a") as journal:
        journal.write('{"marks": {"subm')  # as a run that was killed leaves it
    write(tmp_path / "in", {"b.ipynb": notebook()})
    done = course("grade", "in", "--resume")
    assert "[1/1] b.ipynb" in done.out and scores("grades.csv") == {"a.ipynb": "9", "b.ipynb": "10"}


def test_an_old_grade_book_is_never_lost_by_accident(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"in/a.ipynb": b"", "late/b.ipynb": b"", "grades.csv": b"my own"})
    assert "already exists" in course("grade", "in").errors
    assert "nothing to resume" in course("grade", "in", "--resume").errors
    assert (tmp_path / "grades.csv").read_text() == "my own"
    assert course("grade", "in", "--overwrite").status == 0

    assert course("grade", "late", "--resume").status == 0
    assert list(scores("grades.csv")) == ["a.ipynb", "b.ipynb"]
    assert "another seed" in course("grade", "in", "--resume", "--seed", 1).errors
    with open("grades.csv", "a") as book:
        book.write("added by hand\n")
    assert "has been edited" in course("grade", "in", "--resume").errors

    write(tmp_path, {"grades-feedback/mine.html": b""})
    assert course("grade", "in", "--overwrite").status == 0
    assert sorted(path.name for path in (tmp_path / "grades-feedback").iterdir()) == ["a.html", "mine.html"]


def test_a_regrade_gives_the_same_marks_and_advice(tmp_path):
    noisy = notebook("import random\n" + HEAD + "    raise ValueError(random.random(), hash('a'), z.sum())")
    write(tmp_path / "in", {"a.ipynb": noisy, "b.ipynb": noisy})
    pages = []
    for _ in range(2):
        course("grade", tmp_path / "in", "--out", tmp_path / "g.csv", "--overwrite", "--jobs", 1)
        pages.append(
            [path.read_bytes() for path in [tmp_path / "g.csv", *sorted(tmp_path.glob("g-feedback/*"))]]
        )
    assert pages[0] == pages[1] and b"ValueError: (0.844" in pages[0][1]


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A grade book of three students, marked by a stand-in that takes a moment and reads the score from the file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(marking, "_mark_answers", quick_marks)
    write(tmp_path / "in", {f"{name}.ipynb": scoring(score) for name, score in SCORES.items()})
    assert course(*GRADE).status == 0 and scores("grades.csv") == WHOLE
    return tmp_path / "grades.csv"


def test_overwrite_keeps_a_copy_of_an_edited_book(book, tmp_path):
    edited = book.read_bytes().replace(b"04_fsq,7", b"04_fsq,9.5")
    book.write_bytes(edited)
    assert "as they were before" in course(*GRADE, "--overwrite").out and scores(book) == WHOLE
    assert [path.read_bytes() for path in tmp_path.glob("grades-earlier/*/grades.csv")] == [edited]


def test_resuming_with_another_chapter_or_a_broken_file_takes_no_mark_away(book, tmp_path):
    assert course(*GRADE, "--resume", "--chapter", 5).status == 0 and scores(book) == WHOLE
    write(tmp_path / "in", {"a.ipynb": b"{", "b.ipynb": scoring(1)})
    done = course(*GRADE, "--resume", "--chapter", 5)
    assert done.errors.count("keeps its earlier marks") == 2 and scores(book) == WHOLE


@pytest.mark.parametrize("flag", ["--resume", "--overwrite"])
def test_an_edit_that_is_saved_during_a_run_stays(book, tmp_path, monkeypatch, flag):
    def edits(*arguments):
        book.write_text("my edit")
        return quick_marks(*arguments)

    monkeypatch.setattr(marking, "_mark_answers", edits)
    write(tmp_path / "in", {"d.ipynb": scoring(2)})
    done = course(*GRADE, flag)
    assert done.status == 1 and "edited during this run" in done.errors and book.read_text() == "my edit"
    assert scores("grades-unedited.csv") == WHOLE | {"d.ipynb": "2"}


def test_a_second_grader_on_the_same_book_is_turned_away(book):
    with Places(book).locked():
        for flag in ("--resume", "--overwrite"):
            assert "another command is writing it" in course(*GRADE, flag).errors
    assert scores(book) == WHOLE


def test_namesakes_from_two_folders_keep_their_own_rows(book, tmp_path):
    write(tmp_path / "late", {"a.ipynb": scoring(1)})
    for paths in (["late"], ["late"], ["in"]):
        course("grade", *paths, "--no-sandbox", "--resume")
        assert scores(book) == WHOLE | {"late/a.ipynb": "1"}


def test_after_an_upgrade_late_work_is_marked_out_of_the_same_exercises(book, tmp_path):
    journal = tmp_path / "grades-journal.jsonl"
    first, *rest = map(json.loads, journal.read_text().splitlines())
    for entry in (entry["marks"] for entry in rest if "marks" in entry):
        entry["outcomes"] = [entry["outcomes"][0] | {"exercise": "bound", "points": 7}]
    journal.write_text("".join(json.dumps(entry) + "\n" for entry in [first | {VERSION: "older"}, *rest]))
    write(tmp_path / "in", {"d.ipynb": scoring(2)})
    assert "Another version of the course" in course(*GRADE, "--resume").out
    assert rows_of(book)["d.ipynb"]["max_score"] == "7"


def test_killed_at_any_write_it_never_leaves_fewer_marks(book, tmp_path, tmp_path_factory, monkeypatch):
    """A kill leaves the folder as it is at that moment, so each moment is copied, and taken up afterwards."""
    moments, replace = [], os.replace

    def copy_and_replace(*paths):
        moments.append(shutil.copytree(tmp_path, tmp_path_factory.mktemp("killed") / "folder"))
        replace(*paths)

    write(tmp_path / "in", {"d.ipynb": scoring(2)})
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_and_replace)
        assert course(*GRADE, "--resume").status == course(*GRADE, "--overwrite").status == 0
    assert len(moments) > 10
    for moment in moments:
        shutil.rmtree(tmp_path)
        monkeypatch.chdir(shutil.copytree(moment, tmp_path))
        assert WHOLE.items() <= scores(book).items()
        assert all(Path(row["feedback"]).exists() for row in rows_of(book).values())
        assert course(*GRADE, "--resume").status == 0 and scores(book) == WHOLE | {"d.ipynb": "2"}
