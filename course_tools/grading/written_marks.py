"""The one home of a lab's written marks and comments: a JSON file beside its grade book.

It keeps all that markers have entered, with the time of each, so that an old download can never undo a newer mark.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from course_lib.errors import CourseError
from course_lib.files import read_text, write_text

FORMAT_VERSION = 2  # of this file and of the marking page's download. Format 1 has no times
# Times are in milliseconds since 1970. The marking page has 1, for what a browser holds without a time.
BY_DEFAULT = 0  # the 0 that a missing answer starts with
LONG_AGO = 2  # what format 1 kept

Value = TypeVar("Value")


@dataclass(frozen=True)
class Entry(Generic[Value]):
    """A mark or a comment, as one marker entered it."""

    value: Value
    time: int
    source: str  # the file that brought it


@dataclass
class WrittenMark:
    """All that has been entered for one answer. Of each list the last stands."""

    submission: str
    chapter: str
    question: str
    key: str  # of the answers that were marked, if it is known
    max_marks: float
    marked: list[Entry[float | None]] = field(default_factory=list)  # None clears the mark
    commented: list[Entry[str]] = field(default_factory=list)

    @property
    def marks(self) -> float | None:
        return self.marked[-1].value if self.marked else None

    @property
    def comment(self) -> str:
        return self.commented[-1].value if self.commented else ""

    def is_for(self, submission: str, chapter: str, key: str) -> bool:
        return self.chapter == chapter and same_answers(self.submission, self.key, submission, key)


def same_answers(name_then: str, key_then: str, name: str, key: str) -> bool:
    """A row's name gains folders in front when a later run is given more paths. Its key then vouches for it."""
    if not (key and key_then):
        return name == name_then
    return key == key_then and f"/{name}".endswith(f"/{name_then}")


def mark_of(
    given: Sequence[WrittenMark], submission: str, chapter: str, key: str, question: str
) -> WrittenMark | None:
    fitting = [one for one in given if one.question == question and one.is_for(submission, chapter, key)]
    return max(fitting, key=lambda one: (len(one.submission), one.key == key), default=None)


def kept_marks(path: Path) -> list[WrittenMark]:
    if not path.exists():
        return []
    try:
        content = json.loads(read_text(path))
        if content["format"] > FORMAT_VERSION:
            raise CourseError(f"{path}: a newer version of the course wrote it. Use that version.")
        return [_mark(_with_times(one, path) if content["format"] == 1 else one) for one in content["marks"]]
    except (ValueError, KeyError, TypeError):
        raise CourseError(
            f"{path}: it is damaged. Rename it, and give `course gradebook` all your --written files again."
        ) from None


def keep_marks(path: Path, marks: list[WrittenMark]) -> None:
    content = {"format": FORMAT_VERSION, "marks": [asdict(one) for one in marks]}
    write_text(path, json.dumps(content, indent=1) + "\n")


def _mark(fields: dict[str, Any]) -> WrittenMark:
    entries: dict[str, Any] = {
        name: [Entry(**one) for one in fields[name]] for name in ("marked", "commented")
    }
    return WrittenMark(**fields | entries)


def _with_times(old: dict[str, Any], path: Path) -> dict[str, Any]:
    def entries(value: object) -> list[dict[str, object]]:
        return [] if value in (None, "") else [{"value": value, "time": LONG_AGO, "source": path.name}]

    same = {name: old[name] for name in ("submission", "chapter", "question", "key", "max_marks")}
    return same | {"marked": entries(old["marks"]), "commented": entries(old["comment"])}
