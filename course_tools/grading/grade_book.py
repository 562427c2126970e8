"""The CSV: a row for each submission, and a column for each exercise and each written question."""

import re
from collections import defaultdict
from collections.abc import Mapping

from course_tools.grading.marks import OK, Marks
from course_tools.grading.spreadsheet import as_csv

FORMAT_VERSION = 1
FIRST = ["submission", "chapter", "score", "max_score", "status"]
LAST = ["student", "student_id", "late", "verbatim", "notes", "feedback", "seed", "format"]
WRITTEN = "written_"  # starts the columns after those: one for each written question, and then KEY
KEY = "answers_key"
# What starts the notes of a student who has several rows.
REPEAT = re.compile(r"^(?:not )?the best of \d+ under this name(?:; )?")
# Written marks that were typed into the book: by the row's origin, or its name if the journal is lost, and its KEY.
Typed = Mapping[tuple[str, str], dict[str, str]]


def grade_book(rows: list[Marks], feedback: list[str], typed: Typed | None = None) -> str:
    """The CSV's text. `feedback` has each row's page."""
    typed = typed or {}
    by_chapter = sorted(rows, key=lambda marks: (marks.chapter, -len(marks.points)))
    exercises = dict.fromkeys(name for marks in by_chapter for name in marks.points)
    questions = dict.fromkeys(WRITTEN + one.name for marks in by_chapter for one, _ in marks.answers)
    lines = [
        cells_of(marks)
        | {"notes": "; ".join(repeat + marks.notes), "feedback": page}
        | typed.get((marks.submission, marks.written_key), {})
        | typed.get((marks.origin, marks.written_key), {})
        for marks, page, repeat in zip(rows, feedback, _repeats(rows), strict=True)
    ]
    columns = list(dict.fromkeys([*FIRST, *exercises, *LAST, *questions, KEY]))
    return as_csv([columns, *([line.get(column, "") for column in columns] for line in lines)])


def cells_of(marks: Marks) -> dict[str, str | float]:
    """What a row says of itself, by column."""
    return {
        "submission": marks.submission,
        "chapter": marks.chapter,
        "score": marks.score if marks.status == OK else "",
        "max_score": marks.max_score,
        "status": marks.status,
        **marks.points,
        "student": marks.sender.name,
        "student_id": marks.sender.id,
        "late": "late" * marks.sender.late,
        "verbatim": " ".join(marks.verbatim),
        "notes": "; ".join(marks.notes),
        "seed": str(marks.settings.get("seed", "")),
        "format": FORMAT_VERSION,
        **{WRITTEN + one.name: f"{'?' if text else 0} of {one.marks:g}" for one, text in marks.answers},
        KEY: marks.written_key,
    }


def _repeats(rows: list[Marks]) -> list[list[str]]:
    """For each row, a note if its student has handed in the same chapter more than once."""
    attempts = defaultdict(list)
    for index, marks in enumerate(rows):
        who = (marks.sender.name, marks.sender.id) if marks.sender.known else marks.submission
        if marks.chapter:
            attempts[who, marks.chapter].append(index)
    notes: list[list[str]] = [[] for _ in rows]
    for indices in attempts.values():
        best = max(indices, key=lambda index: (rows[index].share, not rows[index].sender.late))
        for index in indices if len(indices) > 1 else []:
            notes[index] = [f"{'the' if index == best else 'not the'} best of {len(indices)} under this name"]
    return notes
