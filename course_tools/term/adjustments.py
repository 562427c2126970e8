"""The instructor's changes to single marks, from a CSV file."""

from dataclasses import dataclass, field
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.spreadsheet import read_table
from course_tools.term.policy import TOTAL
from course_tools.term.roster import Roster
from course_tools.term.students import Student, folded

FORMAT_VERSION = 1
EXCUSED = ("excused", "ex")


@dataclass
class Adjustment:
    """All that the file says of one student's mark for one lab."""

    place: str
    add: float = 0
    mark: float | None = None
    excused: bool = False
    days_late: float | None = None
    reasons: list[str] = field(default_factory=list)


Adjustments = dict[tuple[Student, str], Adjustment]  # by student and folded lab


def read_adjustments(path: Path, roster: Roster) -> Adjustments:
    found: Adjustments = {}
    needed = [["student", "lab", change] for change in ("add", "mark", "days_late")]
    for row in read_table(path, needed, "adjustments"):
        row.require_format(FORMAT_VERSION)
        own = found.setdefault(
            (roster.one(row["student"], row.place), folded(row["lab"])), Adjustment(row.place)
        )
        excused = row["mark"].casefold() in EXCUSED
        add, mark, days = row.number("add"), None if excused else row.number("mark"), row.number("days_late")
        if not row["lab"] or (not excused and (add, mark, days) == (None, None, None)):
            raise CourseError(f"{row.place}: fill in its lab, and one of add, mark and days_late.")
        if (days or 0) < 0 or (folded(row["lab"]) == folded(TOTAL) and (excused or days is not None)):
            raise CourseError(
                f"{row.place}: only a lab can be excused or late, and by 0 days or more. Correct it."
            )
        mark_twice = (excused or mark is not None) and (own.excused or own.mark is not None)
        if mark_twice or None not in (days, own.days_late):
            raise CourseError(f"{row.place}: {own.place} sets the same thing. Keep one of them.")
        own.add, own.excused = own.add + (add or 0), own.excused or excused
        own.mark, own.days_late = own.mark if mark is None else mark, own.days_late if days is None else days
        own.reasons += [row["reason"]] if row["reason"] else []
    return found
