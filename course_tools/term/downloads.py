"""The CSV file that the marking page downloads. It may also be written, or edited, by hand."""

import re
from dataclasses import dataclass
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.spreadsheet import Row, has_columns, read_table
from course_tools.grading.written_marks import FORMAT_VERSION
from course_tools.term.labs import require_in_range

COLUMNS = ["submission", "chapter", "question", "marks", "max_marks"]


@dataclass(frozen=True)
class Line:
    """What one file says of one answer. The page gives the times, and a line typed by hand has none."""

    source: str
    place: str
    submission: str
    chapter: str
    question: str
    key: str
    max_marks: float
    marks: float | None
    marked_at: int | None = None
    comment: str = ""
    commented_at: int | None = None
    from_the_page: bool = False  # where a blank without a time only means that this marker has not come to it


def is_download(path: Path) -> bool:
    return has_columns(path, COLUMNS)


def read_download(path: Path) -> list[Line]:
    lines = []
    for row in read_table(path, [COLUMNS], "written marks"):
        row.require_format(FORMAT_VERSION)
        marks, most = row.number("marks"), row.number("max_marks")
        if most is None or not row["chapter"]:
            raise CourseError(f"{row.place}: it needs a chapter and max_marks. Fill them in, or delete it.")
        require_in_range(marks, most, row.place)
        answer = (row["submission"], row["chapter"], re.sub(r"[.,]0+$", "", row["question"]), row["key"])
        entered = (marks, _time(row, "marked_at"), row["comment"], _time(row, "commented_at"))
        lines.append(Line(str(path), row.place, *answer, most, *entered, from_the_page="marked_at" in row))
    return lines


def _time(row: Row, column: str) -> int | None:
    """The letter in front keeps a spreadsheet from rounding it."""
    if not row[column]:
        return None
    if not re.fullmatch(r"[tT]\d{1,15}", row[column]):
        raise CourseError(f"{row.place}: its {column} is not as the page wrote it. Empty that cell.")
    return int(row[column][1:])
