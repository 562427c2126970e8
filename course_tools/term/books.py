"""Reading grade books as they are now, with any edits: ours, hand-written ones, nbgrader's and Gradescope's."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.grade_book import FORMAT_VERSION, KEY, WRITTEN
from course_tools.grading.spreadsheet import Row, number, plain, read_table
from course_tools.term.labs import Attempt, Lab, require_in_range
from course_tools.term.students import Student

_GRADESCOPE = ["SID", "Email"]
_SUMMARY = re.compile(r"(?i)((grand|sub) ?)?totals?:?|average")
_LATENESS = "Lateness (H:M:S)"


def read_labs(paths: list[Path], warnings: list[str]) -> list[Lab]:
    """A lab is named after its assignment, or else its file, or its folder where two files have one name."""
    stems = Counter(path.stem.casefold() for path in paths)
    labs: dict[str, Lab] = {}
    for path in paths:
        own_name = path.stem if stems[path.stem.casefold()] == 1 else path.resolve().parent.name
        for assignment, rows in _by_assignment(path).items():
            name = assignment or own_name
            if name.casefold() in labs:
                raise CourseError(
                    f"{path}: two grade books would both be called {name}. Give each once, or rename one."
                )
            if assignment and not any(_handed_in(row) and row.number("max_score") for row in rows):
                warnings.append(f"{path}: {name} is left out, since it has no marked work yet.")
            else:
                labs[name.casefold()] = _lab(name, path, rows, warnings)
    if not labs:
        raise CourseError(f"{paths[0]}: it has no marked work yet. Export it again once there is some.")
    return list(labs.values())


def _by_assignment(path: Path) -> dict[str, list[Row]]:
    """The rows, under our own headings. In a file of one lab, the assignment has no name."""
    needed = [["score", "max_score"], ["Total Score", "Max Points"], _GRADESCOPE]
    found = defaultdict(list)
    for row in read_table(path, needed, "a grade book"):
        first = next(filter(None, row.cells.values()))
        if _SUMMARY.fullmatch(first) and not (row["assignment"] and Student.of(row).identifiers):
            continue
        row.require_format(FORMAT_VERSION)
        if "score" in row and "max_score" in row:
            found[row["assignment"]].append(row)
        elif "Total Score" in row and "Max Points" in row:  # Gradescope's, for one assignment
            found[""].append(_renamed(row, "Total Score", "Max Points", _LATENESS))
        else:  # Gradescope's, for a whole course
            for heading in (one for one in row.headings if one.endswith(" - Max Points")):
                name = heading.removesuffix(" - Max Points")
                own = _renamed(row, name, heading, f"{name} - {_LATENESS}")
                status = "" if row[name] else "ungraded" if row[f"{name} - Submission Time"] else "missing"
                found[name].append(replace(own, cells=own.cells | {"status": status}))
    if not found:
        raise CourseError(f"{path}: it has no rows with a score and a max_score. Add them, or leave it out.")
    if "" in found and len(found) > 1:
        raise CourseError(f"{found[''][0].place}: it names no assignment. Fill that in, or delete the line.")
    return found


def _renamed(row: Row, score: str, max_score: str, lateness: str) -> Row:
    ours = {"score": row[score], "max_score": row[max_score], _LATENESS: row[lateness]}
    return replace(row, cells=row.cells | {plain(name): cell for name, cell in ours.items()})


def _handed_in(row: Row) -> bool:
    """nbgrader and Gradescope have a row for every student, with work or without."""
    no_time = "raw_score" in row and "timestamp" in row and not row["timestamp"]
    return bool(row.number("score")) or not (no_time or row["status"].casefold() == "missing")


def _lab(name: str, path: Path, rows: list[Row], warnings: list[str]) -> Lab:
    lab = Lab(name, path)
    for row in filter(_handed_in, rows):
        attempt = _attempt(row)
        lab.attempts.append(attempt)
        if attempt.max_score or row["status"] == "ok":
            lab.points[attempt.chapter] = max(attempt.max_score, lab.points.get(attempt.chapter, 0))
        if (parts := _sum_of_exercises(row)) is not None and abs(parts - (attempt.score or 0)) > 1e-6:
            warnings.append(
                f"{row.place}: its exercises add up to {parts:g}, but its score of {row['score']} counts."
            )
    if not lab.points:
        raise CourseError(f"{path}: none of its rows could be marked. Grade the lab again, or leave it out.")

    for attempt in lab.attempts:
        if attempt.score and attempt.chapter not in lab.points:  # marked by hand, from a PDF perhaps
            if len(lab.points) > 1:
                raise CourseError(f"{attempt.place}: it has a score but no chapter. Fill that in.")
            (attempt.chapter,) = lab.points
        most = lab.points.get(attempt.chapter, 0)
        attempt.max_score = attempt.max_score or most
        require_in_range(attempt.score, attempt.max_score, attempt.place)
        if attempt.max_score != most:
            warnings.append(
                f"{attempt.place}: {attempt.who} was set {attempt.max_score:g} points where others were set "
                f"{most:g}, so it counts as a share of {attempt.max_score:g}."
            )
        elif attempt.questions:
            lab.questions[attempt.chapter] = lab.questions.get(attempt.chapter, {}) | attempt.questions
    for attempt in lab.attempts:
        for question, marks in attempt.written.items():
            attempt.questions = _with_its_most(lab, attempt, question)
            require_in_range(marks, attempt.questions[question], attempt.place)
    return lab


def _with_its_most(lab: Lab, attempt: Attempt, question: str) -> dict[str, float]:
    """A cell may have been typed over with a bare number."""
    most = attempt.questions.get(question, lab.questions.get(attempt.chapter, {}).get(question))
    if most is None:
        raise CourseError(f"{attempt.place}: write its {WRITTEN}{question} as in `2 of 3`.")
    return attempt.questions | {question: most}


def _attempt(row: Row) -> Attempt:
    attempt = Attempt(
        row.place,
        Student.of(row),
        None if row["status"].casefold() == "ungraded" else row.number("score"),
        row.number("max_score") or 0,
        _days_late(row),
        row["submission"],
        row["chapter"],
        row[KEY] or "none" * (KEY in row and row["status"] == "ok"),  # so that no other lab's mark fits it
    )
    if not (attempt.submission or attempt.told.name or attempt.told.identifiers):
        raise CourseError(f"{row.place}: it does not say whose mark this is. Fill in a column `student`.")
    for heading in row.headings:
        if not (named := re.fullmatch(rf"(?i){WRITTEN}(.+)|written\W*(\d+)", heading)) or not row[heading]:
            continue
        question, what = named[1] or named[2], f"{row.place}: its {heading}"
        marks, *most = re.split(r"(?i)\s*of\s*", row[heading], maxsplit=1)
        attempt.written[question] = None if marks == "?" else number(marks, what)
        if most:
            attempt.questions[question] = number(most[0], what) or 0
    return attempt


def _days_late(row: Row) -> float:
    """Gradescope says by how much, and a day that has begun counts. Canvas says only whether."""
    if lateness := row[_LATENESS]:
        if not (parts := re.fullmatch(r"(\d+):(\d\d)(?::(\d\d))?", lateness)):
            raise CourseError(f"{row.place}: its lateness is {lateness[:40]!r}. Write it as in 26:05:00.")
        hours, minutes, seconds = map(int, parts.groups("0"))
        return math.ceil((3600 * hours + 60 * minutes + seconds) / 86400)
    return float(row["late"].casefold() not in ("", "no", "n", "false", "0", "-", "n/a", "null", "none"))


def _sum_of_exercises(row: Row) -> float | None:
    """In a book of `course grade`'s, these are the columns between two that it always has."""
    if not {"status", "student", "verbatim"} <= set(row.headings):
        return None
    names = row.headings[row.headings.index("status") + 1 : row.headings.index("student")]
    filled = [row[name].replace(",", ".") for name in names if row[name]]
    if filled and all(one.replace(".", "", 1).isdecimal() for one in filled):
        return sum(map(float, filled))
    return None
