"""What Canvas or Moodle already holds, if the roster is its export of grades. An import would overwrite that."""

import re
import unicodedata
from dataclasses import dataclass, replace

from course_lib.errors import CourseError
from course_tools.grading.spreadsheet import number, plain
from course_tools.term.adjustments import EXCUSED, Adjustment
from course_tools.term.lab_marks import ABSENT, Column, Mark
from course_tools.term.roster import Roster
from course_tools.term.students import Student, words_of


@dataclass(frozen=True)
class Assignment:
    """Its column in the roster."""

    heading: str
    points: float | None  # Moodle's export does not say
    in_canvas: bool


def find_assignment(roster: Roster, title: str) -> Assignment | None:
    """Canvas heads it "Lab 1 (4711)". Moodle has "Assignment: Lab 1 (Real)", and may have its feedback after that."""
    canvas, moodle = [], []
    for heading in roster.headings:
        spelled = unicodedata.normalize("NFKC", heading)
        if (parts := re.fullmatch(r"(.+?) ?\(\d+\)", spelled)) and plain(title) in map(
            plain, [heading, parts[1]]
        ):
            canvas.append(heading)
        elif parts := re.fullmatch(r"(.+?) ?\([^\d()]+\)", spelled):
            moodle += [heading] * (plain(title) in map(plain, [parts[1], parts[1].split(":", 1)[-1]]))
    if len(canvas) > 1:
        raise CourseError(
            f"{roster.path}: {' and '.join(canvas)} could each be {title}. Give one of them as the lab's `title`."
        )
    if canvas:
        points = roster.points_possible.number(canvas[0]) if roster.points_possible else None
        return Assignment(canvas[0], points, in_canvas=True)
    return Assignment(moodle[0], None, in_canvas=False) if moodle and not roster.from_canvas else None


def require_titles(roster: Roster, columns: list[Column]) -> None:
    """Stop if lab1 may be the roster's "Lab 1: FSQ (4711)", whose excusals and marks would be passed over."""
    found = [find_assignment(roster, column.title) for column in columns]
    taken = {one.heading.rpartition("(")[0] for one in found if one}
    for column in (one for one, own in zip(columns, found, strict=True) if not (own or one.policy.title)):
        for title in (heading.rpartition("(")[0] for heading in roster.headings):
            words = words_of(title)
            runs = {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
            if title not in taken and "".join(words_of(column.title)) in runs:
                raise CourseError(
                    f"{roster.path}: its {title.strip()!r} may be {column.lab.name}. Under [labs.{column.lab.name}] "
                    "in --policy, give that as the `title`, or else the title of a new assignment."
                )


@dataclass(frozen=True)
class Held:
    """One lab's marks in the roster."""

    roster: Roster
    assignment: Assignment
    out_of: float  # there
    most: float  # here

    def respected(self, student: Student, ours: Mark, change: Adjustment | None, warnings: list[str]) -> Mark:
        """Theirs if it is an excusal or we have no mark, and otherwise ours. A mark that falls is listed."""
        row, heading = self.roster.rows[student], self.assignment.heading
        cell = row[heading]
        if cell in ("", "-") or ours.excused:
            return ours
        theirs = self._read(cell, f"{row.place}: its {heading}")
        decided = change is not None and change.mark is not None
        adjusted = decided or (change is not None and change.add != 0)
        nothing_here = not ours.known or (ABSENT in ours.notes and not adjusted)
        if nothing_here or (theirs.excused and not decided):
            if theirs.excused or not theirs.known or theirs.value or not ours.known:
                warnings.append(f"{heading}: {student} keeps the {cell} that {self.roster.path} has.")
            return replace(theirs, notes=[*ours.notes, f"{cell}, as in the roster"])
        now = ours.value / self.most * self.out_of
        if (
            theirs.excused
            or not theirs.known
            or (theirs.value - ours.value) / self.most * self.out_of > 0.0051
        ):
            verb = "is lowered" if theirs.known and not theirs.excused else "is changed"
            warnings.append(
                f"{heading}: {student} {verb} from {cell} to {round(now + 1e-9, 2):g}. "
                "If that is wrong, set their mark in --adjustments."
            )
        return ours

    def _read(self, cell: str, what: str) -> Mark:
        if cell.casefold() in EXCUSED:
            return Mark(excused=True)
        value = number(cell.removesuffix("%").strip(), what) if re.match(r"[-+−.,]?\d", cell) else None
        if value is None:  # a letter, "complete", or Canvas's N/A for what was not assigned to them
            return Mark(known=False, as_held=cell)
        return Mark(adjustment=self.most * value / (100 if cell.endswith("%") else self.out_of))
