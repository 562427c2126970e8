"""Replacing the grade book's file: never before its changes are listed, and never over someone else's edit."""

import tempfile
import time
from pathlib import Path

from course_lib.errors import CourseError, warn
from course_lib.files import read_bytes, replacing, write_text
from course_tools.grading import reports
from course_tools.grading.grade_book import Typed, grade_book
from course_tools.grading.marks import Marks
from course_tools.grading.places import Places


class _Edited(Exception):
    """The grade book is not as this run left it."""


class BookFile:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.changes: list[str] = []  # a sentence for each mark that this run changes
        self.copy: Path | None = None  # the folder that holds what this run has replaced
        self.edited = False  # someone saved the book during this run
        self._listed = 0
        self._own = {b"", self._read()}  # what it may hold, if nobody else has written it

    def write(self, rows: list[Marks], typed: Typed) -> None:
        pages = reports.page_names(rows)
        for marks, page in zip(rows, pages, strict=True):
            if not (self.places.feedback / page).exists():  # the book never names a page that is not there
                reports.write_own_feedback(self.places, rows, marks)
        self._list_changes()
        text = grade_book(rows, [f"{self.places.feedback.name}/{page}" for page in pages], typed)
        self._own.add(text.encode())
        try:
            with replacing(self.places.out) as scratch:
                scratch.write_bytes(text.encode())
                if self._read() not in self._own:
                    raise _Edited
        except _Edited:
            self.edited = True
            write_text(self.places.unedited, text)
        except CourseError as error:
            raise CourseError(f"{error} If it is open in a spreadsheet, close it and add --resume.") from None

    def copy_the_old(self) -> Path:
        """The dated folder with the marks as this run found them, which is made at the first call."""
        if self.copy is None:
            places = self.places
            try:
                places.earlier.mkdir(exist_ok=True)
                folder = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d %H%M%S "), dir=places.earlier)
            except OSError as error:
                cause = f"cannot be written ({error.strerror})"
                raise CourseError(f"{places.earlier}: {cause}. Free some space.") from None
            for path in filter(Path.exists, [places.out, places.projects, places.journal]):
                with replacing(Path(folder, path.name)) as scratch:
                    scratch.write_bytes(read_bytes(path))
            self.copy = Path(folder)
        return self.copy

    def _list_changes(self) -> None:
        if new := self.changes[self._listed :]:
            write_text(self.copy_the_old() / "changes.txt", "".join(f"{line}\n" for line in self.changes))
            for line in new:
                warn(line)
            self._listed = len(self.changes)

    def _read(self) -> bytes:
        return read_bytes(self.places.out) if self.places.out.exists() else b""
