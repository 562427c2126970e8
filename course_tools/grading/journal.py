"""What a grade book has no room for: the advice, code and written answers behind each of its rows.

The first line has the settings that new work is marked under, and each other line one submission's marks. A line
counts only while the book agrees with it: see `audit.py`.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from course_lib.errors import CourseError
from course_lib.files import read_bytes, write_text
from course_tools.grading.marks import Marks

# Rows of formats 1 and 2 have no settings of their own, and those of 1 no questions, headings or outputs.
FORMAT_VERSION = 3
VERSION = "version of the course"
REGRADES = "regrades"  # how often --overwrite was given. A row with fewer is still to be marked again
CLOSED = "closed"  # whether any notebook so far was of a closed lab


@dataclass(frozen=True)
class Journal:
    settings: dict[str, Any]
    entries: list[Marks]  # the oldest first

    @property
    def rows(self) -> list[Marks]:
        """The newest entry of each submission."""
        return in_book_order({marks.origin: marks for marks in self.entries}.values())


def read_journal(path: Path) -> Journal:
    if not path.exists():
        raise CourseError(f"{path}: it is missing, so there is nothing to resume. Use --overwrite.")
    try:
        # A line is whole once its newline is there; a run that was killed may have left half of one.
        first, *lines = map(json.loads, filter(bytes.strip, read_bytes(path).split(b"\n")[:-1]))
        if first.pop("format") > FORMAT_VERSION:
            raise NewerJournal(f"{path}: a newer version of the course wrote it. Grade with that version.")
        settings = {REGRADES: 0, CLOSED: False} | {name: first[name] for name in first if name != "wanted"}
        entries = [{"settings": settings} | line["marks"] for line in lines if "marks" in line]
        return Journal(settings, TypeAdapter(list[Marks]).validate_python(entries))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CourseError(f"{path}: it is damaged. Mark everything again with --overwrite.") from None


class NewerJournal(CourseError):
    """Not even --overwrite replaces one of these."""


def write_journal(path: Path, journal: Journal) -> None:
    first = json.dumps({"format": FORMAT_VERSION, **journal.settings}) + "\n"
    write_text(path, first + "".join(map(_line, journal.entries)))


def append_to_journal(path: Path, marks: Marks) -> None:
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(_line(marks))
    except OSError as error:
        raise CourseError(f"{path}: cannot be written ({error.strerror}). Free some space.") from error


def in_book_order(rows: Iterable[Marks]) -> list[Marks]:
    return sorted(rows, key=lambda marks: (marks.submission.casefold(), marks.origin, marks.digest))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _line(marks: Marks) -> str:
    return json.dumps({"marks": asdict(marks)}) + "\n"
