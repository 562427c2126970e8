"""The term as a table: for Canvas's gradebook import, for Moodle's, or plain, with each mark's parts."""

import re

from course_lib.errors import CourseError
from course_tools.term.held import find_assignment
from course_tools.term.lab_marks import Column, Mark
from course_tools.term.policy import TOTAL
from course_tools.term.totals import Term

FORMAT_VERSION = 1  # of the plain table; the other two are Canvas's and Moodle's own
Table = list[list[str | float]]
_SKIPPED_BY_CANVAS = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")


def for_canvas(term: Term, total: bool) -> Table:
    """Canvas finds a student by ID, SIS User ID, SIS Login ID or name, in that order, and wants Section last."""
    roster, assignments = term.roster, [_assignment(term, column) for column in term.columns]
    for_total = [(_known_to_canvas(term, TOTAL)[0], 100.0)] * total
    table: Table = [
        [
            "Student",
            "ID",
            "SIS User ID",
            "SIS Login ID",
            "Section",
            *(title for title, _ in assignments + for_total),
        ],
        ["Points Possible", "", "", "", "", *(most for _, most in assignments + for_total)],
    ]
    for student in roster.students:
        # Any other list's ids could be those of other users of Canvas.
        own, number = (
            (student.id, student.number) if roster.from_canvas else ("", student.number or student.id)
        )
        marks = [
            _cell(column.marks[student], most / column.most, "", "EX")
            for column, (_, most) in zip(term.columns, assignments, strict=True)
        ]
        who = [student.label, own, number, student.login or student.email, student.section]
        table.append([*who, *marks, *[_cell(term.totals[student], excused="EX")] * total])
    return table


def _assignment(term: Term, column: Column) -> tuple[str, float]:
    if _SKIPPED_BY_CANVAS.search(column.title):
        raise CourseError(f"Canvas ignores a column called {column.title!r}. Give the lab another `title`.")
    title, most = _known_to_canvas(term, column.title)
    return title, column.policy.out_of or most or column.most


def _known_to_canvas(term: Term, title: str) -> tuple[str, float | None]:
    """The heading and the points of the assignment of this title, if the roster is an export that has it."""
    found = find_assignment(term.roster, title)
    return (found.heading, found.points) if found and found.in_canvas else (title, None)


def for_moodle(term: Term, total: bool) -> Table:
    """A new grade item is out of 100, so marks are too. A line without its key would go to the student above it."""
    students = term.roster.students
    keys: dict[str, list[str]] = {}
    for heading, values in {
        "Email address": [one.email for one in students],
        "Username": [one.login for one in students],
        "ID number": [one.number or one.id for one in students],
    }.items():
        keys |= {heading: values} if all(values) else {}
    if not keys:
        raise CourseError(
            f"{term.roster.path}: Moodle finds students by email, username or ID number. "
            "Fill in one of those columns for every student."
        )
    table: Table = [[*keys, "Full name", *(column.title for column in term.columns), *[TOTAL] * total]]
    for index, student in enumerate(students):
        marks = [
            _cell(one.marks[student], (one.policy.out_of or 100) / one.most, "-", "-") for one in term.columns
        ]
        who = [*(values[index] for values in keys.values()), student.name]
        table.append([*who, *marks, *[_cell(term.totals[student], 1, "-", "-")] * total])
    return table


def as_plain(term: Term) -> Table:
    """Work that matches nobody has rows of its own at the end."""
    parts = ["_code", "_written", "_late", "_adjustment", "", "_max"]
    headings = [f"{column.lab.name}{part}" for column in term.columns for part in parts]
    table: Table = [["student", "id", "login", "email", "section", *headings, "total", "notes", "format"]]
    for one in term.roster.students:
        total, marks = term.totals[one], [(column, column.marks[one]) for column in term.columns]
        notes = [f"{column.lab.name}: {', '.join(mark.notes)}" for column, mark in marks if mark.notes]
        notes += [", ".join([f"total: {total.adjustment:+.4g}", *total.notes])] if total.adjustment else []
        cells = [cell for column, mark in marks for cell in _parts(column, mark)]
        who = [one.name, one.number or one.id, one.login, one.email, one.section]
        table.append([*who, *cells, _cell(total), "; ".join(notes), FORMAT_VERSION])
    for own in term.columns:
        for attempt, mark, why in own.unmatched:
            cells = [
                cell for column in term.columns for cell in (_parts(own, mark) if column is own else [""] * 6)
            ]
            table.append([attempt.who, "", "", "", "", *cells, "", f"it {why}", FORMAT_VERSION])
    return table


def unmatched(term: Term) -> Table:
    """The work that is in no student's row."""
    rows: Table = [
        [column.lab.name, attempt.who, _cell(mark), column.most, f"it {why}", FORMAT_VERSION]
        for column in term.columns
        for attempt, mark, why in column.unmatched
    ]
    return [["lab", "submission", "mark", "max_mark", "notes", "format"], *rows] if rows else []


def _parts(column: Column, mark: Mark) -> list[str | float]:
    parts = [
        _rounded(part) if mark.known else ""
        for part in (mark.code, mark.written, -mark.late, mark.adjustment)
    ]
    return [*parts, _cell(mark, excused="excused"), column.most]


def _cell(mark: Mark, scale: float = 1, unknown: str = "", excused: str = "") -> str | float:
    return (
        excused if mark.excused else _rounded(scale * mark.value) if mark.known else mark.as_held or unknown
    )


def _rounded(value: float) -> float:
    """To two places, and a half goes up, whichever side of it the float has landed on."""
    return round(value + 1e-9, 2) + 0.0
