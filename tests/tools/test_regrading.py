"""A grade book that is already there: interrupting, resuming and marking again."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from handed_in import (
    HEAD,
    WRONG,
    code,
    course,
    notebook,
    quick_marks,
    rows_of,
    scores,
    scoring,
    write,
    zipped,
)

from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_tools.grading import marking
from course_tools.grading.marks import Outcome
from course_tools.grading.places import Places
from course_tools.grading.rules import Rules

GRADE = ("grade", "in", "--no-sandbox", "--jobs", 1)
SCORES = {"a": 10, "b": 7, "c": 4}
WHOLE = {f"{name}.ipynb": str(score) for name, score in SCORES.items()}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_an_interrupted_run_keeps_its_rows_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asleep = notebook(HEAD + "    import time\n    time.sleep(1000)")
    write(tmp_path / "in", {"a.ipynb": notebook(WRONG), "b.ipynb": asleep})
    command = [sys.executable, "-m", "course_tools", "grade", "in", "--jobs", "1", "--no-sandbox"]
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
    done = course(*GRADE, "--resume")
    assert "[1/1] b.ipynb" in done.out and scores("grades.csv") == {"a.ipynb": "9", "b.ipynb": "10"}


def test_an_old_grade_book_is_never_lost_by_accident(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"in/a.ipynb": b"", "late/b.ipynb": b"", "grades.csv": b"my own"})
    assert "already exists" in course(*GRADE).errors
    assert "nothing to resume" in course(*GRADE, "--resume").errors
    assert (tmp_path / "grades.csv").read_text() == "my own"
    assert course(*GRADE, "--overwrite").status == 0
    assert [path.read_text() for path in tmp_path.glob("grades-earlier/*/grades.csv")] == ["my own"]

    assert course("grade", "late", "--no-sandbox", "--resume").status == 0
    assert list(scores("grades.csv")) == ["a.ipynb", "b.ipynb"]
    assert "another seed" in course(*GRADE, "--resume", "--seed", 1).errors
    with open("grades.csv", "a") as book:
        book.write("added by hand\n")
    assert "has been edited" in course(*GRADE, "--resume").errors

    write(tmp_path, {"grades-feedback/mine.html": b""})
    assert course(*GRADE, "--overwrite").status == 0
    assert {path.stem for path in (tmp_path / "grades-feedback").iterdir()} == {"a", "b", "mine"}


def test_a_regrade_gives_the_same_marks_and_advice(tmp_path):
    noisy = notebook("import random\n" + HEAD + "    raise ValueError(random.random(), hash('a'), z.sum())")
    write(tmp_path / "in", {"a.ipynb": noisy, "b.ipynb": noisy})
    pages = []
    for _ in range(2):
        course("grade", tmp_path / "in", "--out", tmp_path / "g.csv", "--overwrite", *GRADE[2:])
        pages.append(
            [path.read_bytes() for path in [tmp_path / "g.csv", *sorted(tmp_path.glob("g-feedback/*"))]]
        )
    assert pages[0] == pages[1] and b"ValueError: (0.844" in pages[0][1]


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A grade book of three students, marked by the stand-in."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(marking, "mark_answers", quick_marks)
    write(tmp_path / "in", {f"{name}.ipynb": scoring(score) for name, score in SCORES.items()})
    assert course(*GRADE).status == 0 and scores("grades.csv") == WHOLE
    return tmp_path / "grades.csv"


def test_overwrite_keeps_a_copy_of_an_edited_book(book, tmp_path):
    edited = book.read_bytes().replace(b"04_fsq,7", b"04_fsq,9.5")
    book.write_bytes(edited)
    assert "b.ipynb: its score is 9.5, where the journal has 7" in course(*GRADE, "--resume").errors
    done = course(*GRADE, "--overwrite")
    assert "That row, with 9.5, is replaced" in done.errors and scores(book) == WHOLE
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

    monkeypatch.setattr(marking, "mark_answers", edits)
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


def edit_journal(path, change):
    first, *rest = map(json.loads, path.read_text().splitlines())
    lines = [first, *({"marks": marks} for marks in change([line["marks"] for line in rest]))]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def failing(marks):
    return marks | {"outcomes": [outcome | {"passed": False} for outcome in marks["outcomes"]]}


def test_a_journal_that_the_book_does_not_agree_with_takes_no_mark_away(book, tmp_path):
    journal = tmp_path / "grades-journal.jsonl"
    edit_journal(journal, lambda rows: [*rows, failing(rows[0])])
    done = course(*GRADE, "--resume")
    assert done.status == 0 and "a.ipynb, so they do not count" in done.errors and scores(book) == WHOLE

    edit_journal(journal, lambda rows: map(failing, rows))
    done = course(*GRADE, "--resume")
    assert done.status == 1 and "a.ipynb: its score is 10" in done.errors and scores(book) == WHOLE
    assert course(*GRADE, "--overwrite").status == 0 and scores(book) == WHOLE


def test_a_regrade_keeps_late_work_and_the_mark_of_a_file_that_is_now_cut_off(book, tmp_path):
    write(tmp_path, {"late/d.ipynb": scoring(9)})
    course("grade", "late", "--no-sandbox", "--resume")
    write(tmp_path, {"in/a.ipynb": b'{"cells": ['})
    done = course(*GRADE, "--overwrite", "--seed", 1)
    assert scores(book) == {"a.ipynb": "10", "b.ipynb": "6", "c.ipynb": "3", "d.ipynb": "9"}
    assert [row["seed"] for row in rows_of(book).values()] == ["0", "1", "1", "0"]
    fall = "b.ipynb: 7 of 10 is now 6 of 10, since it was marked with another seed"
    assert fall in done.errors and fall in next(tmp_path.glob("grades-earlier/*/changes.txt")).read_text()
    assert "a.ipynb keeps its earlier marks" in done.errors and "earlier marks: d.ipynb" in done.errors
    course("grade", "late", "--no-sandbox", "--resume", "--seed", 1)
    assert scores(book)["d.ipynb"] == "8"


def test_a_file_that_cannot_be_marked_has_no_score_even_if_an_earlier_release_gave_it_0(book, tmp_path):
    write(tmp_path, {"in/d.ipynb": b'{"cells": ['})
    assert course(*GRADE, "--resume").status == 0 and scores(book) == WHOLE | {"d.ipynb": ""}
    book.write_text(book.read_text().replace("d.ipynb,,,0,", "d.ipynb,,0,0,"))
    assert scores(book)["d.ipynb"] == "0"
    assert course(*GRADE, "--resume").status == 0 and scores(book) == WHOLE | {"d.ipynb": ""}


def test_a_regrade_finds_its_rows_after_their_folder_has_moved(book, tmp_path):
    write(tmp_path / "in", {"a.ipynb": scoring(9), "b.ipynb": b"{"}).rename(tmp_path / "moved")
    done = course("grade", "moved", "--no-sandbox", "--overwrite")
    assert "a.ipynb: 10 of 10 is now 9" in done.errors and scores(book) == WHOLE | {"a.ipynb": "9"}


def test_a_row_that_only_the_book_knows_is_not_regraded_away(book, tmp_path):
    (tmp_path / "grades-journal.jsonl").unlink()
    done = course("grade", "in/a.ipynb", "in/b.ipynb", "--no-sandbox", "--overwrite")
    assert done.status == 1 and "c.ipynb" in done.errors and scores(book) == WHOLE


def test_a_book_that_a_spreadsheet_has_saved_resumes_with_its_written_marks(book, tmp_path):
    write(tmp_path / "in", {"a.ipynb": scoring(10, "Mine.")})
    course(*GRADE, "--resume")
    book.write_text("\ufeff" + book.read_text().replace(",", ";").replace("? of 3", "2 of 3"))
    for flag in ("--resume", "--overwrite"):
        assert course(*GRADE, flag).status == 0 and rows_of(book)["a.ipynb"]["written_1"] == "2 of 3"
    write(tmp_path / "in", {"a.ipynb": scoring(10, "Other words.")})
    assert "a.ipynb: its written mark of 2 of 3 no longer counts" in course(*GRADE, "--resume").errors
    assert rows_of(book)["a.ipynb"]["written_1"] == "? of 3"


def test_each_notebook_is_marked_out_of_what_it_was_set(book, tmp_path, monkeypatch):
    with zipfile.ZipFile(ROOT / "tests/released/3c0ee7e/stored.zip") as stored:
        old = stored.read("answered/03_attention.ipynb")
    new = notebook(start="solutions/03_attention.ipynb")
    bare = {"cells": [code('begin("03")')]}
    disguised = new | {"metadata": json.loads(old)["metadata"]}
    batches = [{"z old": old}, {"new": new}, {"late old": old, "bare": bare, "disguised": disguised}]

    def all_right(marks, work, runner, points):
        marks.outcomes = [Outcome(name, "", worth, True, "") for name, worth in points.items()]
        return marks

    monkeypatch.setattr(marking, "mark_answers", all_right)
    for files in batches:
        write(tmp_path / "in", {f"{name}.ipynb": content for name, content in files.items()})
        assert course(*GRADE, "--resume").status == 0
    most = {name[:-6]: row["max_score"] for name, row in rows_of(book).items() if "03" in row["chapter"]}
    assert most == {"z old": "10", "late old": "10", "new": "17", "bare": "17", "disguised": "17"}

    points = Rules(format=1).public_points("03_attention")
    monkeypatch.setattr(Rules, "public_points", lambda *_: points | {"added_by_an_upgrade": 5})
    write(tmp_path / "in", {"later.ipynb": bare})
    assert course(*GRADE, "--resume").status == 0 and rows_of(book)["later.ipynb"]["max_score"] == "17"


@pytest.mark.parametrize("fault", ["found full", "fills up"])
def test_a_full_temporary_folder_gives_no_scores(book, tmp_path, monkeypatch, fault):
    write(tmp_path, {"late.zip": zipped({"d.ipynb": scoring(2)})})
    opened = Path.open

    def full(path, mode="r", *more, **options):
        if path.name == "member" and "w" in mode:
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *more, **options)

    if fault == "found full":
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    else:
        monkeypatch.setattr(Path, "open", full)
    done = course("grade", "late.zip", "--no-sandbox", "--resume")
    assert done.status == 1 and "TMPDIR" in done.errors and scores(book) == WHOLE


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_mark_that_is_not_known_is_blank_and_replaces_none(book, tmp_path, monkeypatch):
    def no_recordings(*arguments):
        raise CourseError("the recordings are missing.")

    (tmp_path / "in/link.ipynb").symlink_to(tmp_path / "gone")
    write(
        tmp_path / "in",
        {"d.ipynb": scoring(2), "e.ipynb": {"cells": [code("begin('04', points={'bound': 1})")]}},
    )
    monkeypatch.setattr(marking, "mark_answers", no_recordings)
    done = course(*GRADE, "--overwrite")
    assert done.status == 1 and all(cause in done.errors for cause in ("recordings", "link", "--rules"))
    assert scores(book) == WHOLE | {"d.ipynb": "", "e.ipynb": "", "link.ipynb": ""}
    assert "recordings" not in (tmp_path / "grades-feedback/d.html").read_text()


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
