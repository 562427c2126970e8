"""The record of a batch: a line of JSON for each finished submission, which --resume carries on from."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from course_lib.classroom.outline import Heading, Question
from course_lib.errors import CourseError
from course_lib.files import read_bytes, write_text
from course_tools.grading.cells import Output
from course_tools.grading.marks import Marks, Outcome
from course_tools.grading.senders import Sender

if TYPE_CHECKING:
    from course_tools.grading.runner import Conditions

FORMAT_VERSION = 2  # format 1 has no questions, headings or outputs in its rows, and no row replaces another
VERSION = "version of the course"


@dataclass(frozen=True)
class Record:
    """What a journal holds."""

    settings: dict[str, Any]
    rows: list[Marks]
    books: set[str]  # the hash of each grade book that it has written, or may replace


class Journal:
    """The first line has the settings. The others have marks, or the hash of a grade book that was written."""

    def __init__(self, path: Path, conditions: Conditions) -> None:
        self.path = path
        self.settings = {
            "seed": conditions.rules.seed,
            "rules": fingerprint(conditions.rules.source.encode()),
            "timeout": conditions.limits.seconds,
            "memory": conditions.limits.megabytes,
        }
        checks = sorted(Path(__file__).parent.with_name("checks").glob("*.py"))
        self.version = fingerprint(b"".join(map(read_bytes, checks)))

    def start(self, rows: list[Marks], book: bytes, wanted: Sequence[str] = ()) -> None:
        """Begin afresh, with `rows` already finished and `book` as the grade book that is there now.

        `wanted` has the origins of the submissions that must all be marked before the book is replaced.
        """
        first = {"format": FORMAT_VERSION, VERSION: self.version, **self.settings, "wanted": list(wanted)}
        entries = [first, {"book": fingerprint(book)}, *({"marks": asdict(marks)} for marks in rows)]
        write_text(self.path, "".join(json.dumps(entry) + "\n" for entry in entries))

    def add(self, marks: Marks | None, book: bytes) -> None:
        """Record finished marks, in place of any of the same origin, and the book that is about to be written."""
        entry = {"book": fingerprint(book)} | ({"marks": asdict(marks), "replaces": True} if marks else {})
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
        except OSError as error:
            raise CourseError(
                f"{self.path}: cannot be written ({error.strerror}). Free some space."
            ) from error

    def finished(self, book: Path) -> list[Marks]:
        """The marks so far, if they were given under the same settings and `book` has not been edited since."""
        return self.taken_up(book).rows

    def taken_up(self, book: Path) -> Record:
        """All that it holds, on the same conditions."""
        if not self.path.exists():
            raise CourseError(f"{self.path}: it is missing, so there is nothing to resume. Use --overwrite.")
        record = read_journal(self.path)
        for name, value in self.settings.items():
            if record.settings.get(name) != value:
                raise CourseError(
                    f"{self.path}: its rows were marked with another {name}{' file' * (name == 'rules')}. "
                    "Repeat that run's options, or mark everything again with --overwrite."
                )
        if book.exists() and fingerprint(read_bytes(book)) not in record.books:
            raise CourseError(
                f"{book}: it has been edited, and --resume would undo that. Rename your copy. "
                "Changes to marks are safe in the adjustments file of `course gradebook`."
            )
        return record


def read_journal(path: Path) -> Record:
    try:
        # A line is whole once its newline is there; a run that was killed may have left half of one.
        settings, *entries = map(json.loads, read_bytes(path).split(b"\n")[:-1])
        if settings["format"] > FORMAT_VERSION:
            raise CourseError(f"{path}: a newer version of the course wrote it. Grade with that version.")
        rows: list[Marks] = []
        for entry in (entry for entry in entries if "marks" in entry):
            marks = _marks(entry["marks"])
            rows = [*(old for old in rows if not entry.get("replaces") or old.origin != marks.origin), marks]
        return Record(settings, in_book_order(rows), {entry.get("book") for entry in entries})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CourseError(f"{path}: it is damaged. Mark everything again with --overwrite.") from None


def in_book_order(rows: list[Marks]) -> list[Marks]:
    return sorted(rows, key=lambda marks: (marks.submission.casefold(), marks.origin, marks.digest))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _marks(fields: dict[str, Any]) -> Marks:
    return replace(
        Marks(**fields),
        sender=Sender(**fields["sender"]),
        outcomes=[Outcome(**outcome) for outcome in fields["outcomes"]],
        questions=[Question(**question) for question in fields.get("questions", [])],
        headings={name: Heading(**heading) for name, heading in fields.get("headings", {}).items()},
        outputs=[Output(**output) for output in fields.get("outputs", [])],
    )
