"""Which written mark stands, over several runs of `course gradebook` on a real grade book."""

import csv
import json
import random
import zipfile
from pathlib import Path

import pytest
from handed_in import course

from course_lib.paths import ROOT

HEADER = "submission,chapter,question,marks,max_marks,comment"


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    """The first release's book and journal, with the columns that a book has today. Bo wrote no answer."""
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(ROOT / "tests/released/3c0ee7e/stored.zip") as stored:
        stored.extractall(members=["grades-journal.jsonl"])
    Path("roster.csv").write_text("Name\nAda\nBo\n")
    book()


def book(ada="?", bo="0"):
    rows = f"ada.ipynb,04_fsq,5,10,{ada} of 3\nbo.ipynb,04_fsq,5,10,{bo} of 3\n"
    Path("grades.csv").write_text("submission,chapter,score,max_score,written_1\n" + rows)


def from_page(name, marks="", at=None, comment="", commented_at=None, who="ada"):
    times = ",".join("" if one is None else f"t{one}" for one in (at, commented_at))
    Path(name).write_text(
        f"{HEADER},marked_at,commented_at\n{who}.ipynb,04_fsq,1,{marks},3,{comment},{times}\n"
    )
    return name


def by_hand(name, marks, comment=""):
    Path(name).write_text(f"{HEADER}\nada.ipynb,04_fsq,1,{marks},3,{comment}\n")
    return name


def run(*downloads):
    done = course(
        "gradebook", "grades.csv", *downloads, "--roster", "roster.csv", "--out", "o.csv", "--overwrite"
    )
    if done.status == 0:
        with open("o.csv", newline="") as file:
            done.ada, done.bo = (row["grades_written"] for row in csv.DictReader(file))
    return done


def adas_page():
    return Path("grades-feedback/ada.html").read_text("utf-8")


def test_the_newer_mark_stands_whichever_file_comes_first():
    old, new = from_page("a.csv", 1, 100), from_page("b.csv", 3, 200)
    assert run(new).ada == "3"
    done = run(old)
    assert done.ada == "3" and "is 3, from b.csv. That is newer than 1, from a.csv, line 2" in done.errors
    again = run(old, new)
    assert (again.ada, again.errors, run().ada) == ("3", "", "3")
    assert "An earlier mark of 1, from a.csv" in Path("grades-written.html").read_text("utf-8")


def test_a_comment_from_an_old_page_leaves_a_newer_mark_alone():
    run(from_page("a.csv", 1, 100), from_page("b.csv", 3, 200))
    assert run(from_page("a.csv", 1, 100, "Say why.", 300)).ada == "3"
    assert "3 / 3" in adas_page() and "Say why." in adas_page()


def test_a_mark_that_is_cleared_on_the_page_is_not_known():
    given = from_page("a.csv", 2, 100)
    run(given)
    assert run(from_page("untouched.csv")).ada == "2"
    done = run(given, from_page("b.csv", "", 200))
    assert done.ada == "" and "is blank, from b.csv" in done.errors and "2 / 3" not in adas_page()


def test_handing_marks_back_leaves_the_projects_book_as_it_was_edited():
    Path("grades-projects.csv").write_text("edited")
    run(by_hand("a.csv", 2))
    assert "2 / 3" in adas_page() and Path("grades-projects.csv").read_text() == "edited"


def test_a_blank_without_a_time_is_refused_by_name():
    run(by_hand("a.csv", 2))
    done = run(by_hand("a.csv", ""))
    assert done.ada == "2" and "a.csv, line 2 has no mark" in done.errors


@pytest.mark.parametrize("make", [by_hand, lambda name, marks: from_page(name, marks, 100)])
def test_a_download_may_be_edited_by_hand(make):
    assert [run(make("a.csv", marks)).ada for marks in (2, 3, 2, 0)] == ["2", "3", "2", "0"]


def test_an_old_download_without_times_undoes_nothing():
    run(by_hand("a.csv", 1))
    run(from_page("b.csv", 3, 10**14))
    for name in ("a.csv", by_hand("copy.csv", 1)):
        done = run(name)
        assert done.ada == "3" and f"newer than 1, from {name}" in done.errors


@pytest.mark.parametrize("typed", ["1", "0"])
def test_an_edit_in_the_grade_book_counts_until_a_newer_mark_comes(typed):
    given = from_page("a.csv", 2, 100)
    run(given)
    book(ada=typed)
    done = run(given)
    assert done.ada == typed and "newer than 2" in done.errors and f"{typed} / 3" in adas_page()
    assert run(given).ada == typed
    later = from_page("b.csv", 3, 10**14)
    assert [run(later).ada, run().ada] == ["3", "3"]


def test_two_marks_of_which_neither_is_newer_are_refused_by_name():
    book(ada="1")
    done = run(from_page("a.csv", 2, 100))
    assert done.status == 1 and "grades.csv, line 2" in done.errors and "a.csv, line 2" in done.errors
    assert not Path("grades-written.json").exists()


def test_the_0_of_a_missing_answer_overrules_no_marker():
    assert run(from_page("a.csv", 1, 100, who="bo")).bo == "1"
    assert run(from_page("b.csv", 0, 0, who="bo")).bo == "1"


def test_marks_kept_in_format_1_stand_until_they_are_changed():
    fields = {
        "chapter": "04_fsq",
        "question": "1",
        "max_marks": 3.0,
        "comment": "Good.",
        "key": "",
        "place": "",
    }
    marks = [fields | {"submission": name, "marks": 2.0} for name in ("ada.ipynb", "bo.ipynb")]
    Path("grades-written.json").write_text(json.dumps({"format": 1, "marks": marks}))
    assert (run().ada, run().bo) == ("2", "2")
    assert run(by_hand("a.csv", 3)).ada == "3" and "Good." in adas_page()


def test_the_same_answers_handed_in_twice_are_marked_once():
    rows = "".join(f"{name}.ipynb,04_fsq,5,10,Ada,7,? of 3,wa\n" for name in ("ada", "again"))
    Path("grades.csv").write_text(
        "submission,chapter,score,max_score,student,student_id,written_1,answers_key\n" + rows
    )
    assert [run(from_page("a.csv", marks, at)).ada for marks, at in [(3, 100), (1, 200)]] == ["3", "1"]


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_downloads_the_newest_mark_stands_and_each_change_is_listed(seed):
    rng = random.Random(seed)
    typed = {
        from_page(f"{at}.csv", marks, at): (at, marks)
        for at, marks in enumerate(rng.choices("0123", k=8), 10)
    }
    newest = (0, None)
    for _ in range(8):
        given, before = rng.sample(sorted(typed), rng.randint(1, 3)), newest[1]
        newest, done = max(newest, *map(typed.get, given)), run(*given)
        assert done.ada == newest[1]
        assert before in (None, done.ada) or f"newer than {before}" in done.errors
