"""The files that lie beside a grade book."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from course_lib.errors import CourseError


class Places:
    def __init__(self, out: Path) -> None:
        def beside(ending: str) -> Path:
            return out.with_name(f"{out.stem}-{ending}")

        self.out = out
        self.feedback = beside("feedback")
        self.written = beside("written.html")
        self.pictures = beside("pictures")
        self.given = beside("written.json")  # the written marks, once `course gradebook` has read them
        self.report = beside("report.html")
        self.projects = beside("projects.csv")
        self.journal = beside("journal.jsonl")
        self.regrade = beside("regrade.jsonl")  # what an unfinished --overwrite left, up to journal format 2
        self.earlier = beside("earlier")
        self.unedited = beside("unedited.csv")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands from these files. The system frees the lock if the process is killed."""
        try:
            self.out.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.out.with_name(f".{self.out.stem}.lock"), timeout=0).acquire()
        except Timeout:
            raise CourseError(
                f"{self.out}: another command is writing it. Wait for that to end, or choose another --out."
            ) from None
        except OSError as error:
            raise CourseError(
                f"{self.out}: cannot be written ({error.strerror}). Pick another place."
            ) from None
        with lock:
            yield
