"""Random terms of grading, late work, regrading, marking and interruption: no mark falls without being listed."""

import csv
import errno
import json
import os
import random
import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest
from handed_in import course, quick_marks, rows_of, scoring, write

from course_tools.grading import marking
from course_tools.grading.written_marks import kept_marks

STUDENTS = ["ann", "bo", "cy", "di", "ed"]
BOOK, SNAPSHOT = Path("lab.csv"), "../killed"


def marks():
    """Each row's mark for code, and that for writing: typed into the book, or given through `course gradebook`."""
    found = {}
    for name, row in rows_of(BOOK).items() if BOOK.exists() else []:
        key = (name, row["chapter"], row["answers_key"])
        given = next((one.marks for one in kept_marks(Path("lab-written.json")) if one.is_for(*key)), 0)
        typed = row.get("written_1", "").partition(" ")[0].strip("?")
        found[name] = (float(row["score"] or 0), float(typed or 0) or given or 0)
        assert Path(row["feedback"]).exists()
    return found


def hand_in(rng, folder):
    content = scoring(rng.randint(1, 10), rng.choice(["One answer.", "Another."]))
    write(
        Path(folder),
        {f"{rng.choice(STUDENTS)}.ipynb": rng.choice([content, content, content, b'{"cells": ['])},
    )


def mark_writing(rng):
    rows = rows_of(BOOK) if BOOK.exists() else {}
    unmarked = [name for name, row in rows.items() if row["answers_key"] and not marks()[name][1]]
    if not unmarked:
        return
    row = rows[rng.choice(unmarked)]
    if rng.random() < 0.5:
        row["written_1"] = "2 of 3"
        with BOOK.open("w", newline="") as file:
            csv.writer(file).writerows([row, *(one.values() for one in rows.values())])
    else:
        line = f"{row['submission']},04_fsq,1,3,3,{row['answers_key']}"
        Path("marked.csv").write_text(f"submission,chapter,question,marks,max_marks,key\n{line}\n")
        course(
            "gradebook",
            BOOK,
            "--roster",
            "class.csv",
            "--written",
            "marked.csv",
            "--out",
            "term.csv",
            "--overwrite",
        )


def grade(rng, *arguments):
    """Run it, perhaps with a fault at one of its writes, and return what it had said by then."""
    fault, moment, replace = (
        rng.choice(["", "", "kill", "Ctrl-C", "full disk"]),
        rng.randrange(12),
        os.replace,
    )
    writes, said = iter(range(10**6)), []

    def faulty(*paths):
        now = next(writes)
        if fault == "kill" and now == moment:  # it leaves the folder as it is at this moment
            shutil.copytree(".", SNAPSHOT)
            said.append(sys.stderr.getvalue())
        if fault == "Ctrl-C" and now == moment:
            raise KeyboardInterrupt
        if fault == "full disk" and now >= moment:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(*paths)

    with mock.patch.object(os, "replace", faulty):
        done = course("grade", *arguments, "--out", BOOK, "--no-sandbox", "--jobs", 1)
    if said:
        for path in Path().iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(SNAPSHOT, ".", dirs_exist_ok=True)
        shutil.rmtree(SNAPSHOT)
    return said[0] if said else done.errors


@pytest.mark.parametrize("seed", range(int(os.environ.get("COURSE_TRIALS", 8))))
def test_no_mark_falls_without_being_listed(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.chdir(write(tmp_path / "lab", {"class.csv": "\n".join(["Name", *STUDENTS]).encode()}))
    monkeypatch.setattr(marking, "mark_answers", quick_marks)
    for folder in ["in", "in", "in", "late"]:
        hand_in(rng, folder)
    harshness = 0
    for _ in range(25):
        step = rng.choice(["hand in", "hand in", "mark", "mark", "resume", "resume", "resume", "overwrite"])
        if step == "hand in":
            hand_in(rng, rng.choice(["in", "late"]))
            continue
        before, said = marks(), ""
        if step == "mark":
            mark_writing(rng)
        else:
            harshness = rng.randrange(3) if step == "overwrite" else harshness
            said = grade(
                rng, *rng.choice([["in"], ["late"], ["in", "late"]]), f"--{step}", "--seed", harshness
            )
            assert "has been edited" not in said
        after = marks()
        for name, (code, writing) in before.items():
            # A row's name gains its folder when a run is given more paths.
            rows = [
                other
                for other in after
                if other == name or (other.endswith(f"/{name}") and other not in before)
            ]
            assert rows, f"{name} has lost its row"
            assert any(
                (after[row][0] >= code or f" {row}: {code:g} of 10 is now {after[row][0]:g}" in said)
                and (after[row][1] >= writing or f" {row}: its written mark" in said)
                for row in rows
            ), (name, before, after, said)

    assert course("grade", "in", "late", "--out", BOOK, "--no-sandbox", "--overwrite").status == 0
    for path in [*Path("in").iterdir(), *Path("late").iterdir()]:
        if path.stat().st_size > 20:
            assert marks()[path.as_posix()][0] == int(json.loads(path.read_text())["cells"][1]["source"])
