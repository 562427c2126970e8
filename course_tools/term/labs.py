"""A lab, and the attempts at it."""

from dataclasses import dataclass, field
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.term.students import Student


@dataclass
class Attempt:
    """One row of a grade book."""

    place: str
    told: Student  # what the row says of its student
    score: float | None  # None while it has not been graded
    max_score: float  # what it was set, which another release's notebook may not have been
    days_late: float = 0
    submission: str = ""
    chapter: str = ""
    key: str = ""  # of its written answers
    questions: dict[str, float] = field(default_factory=dict)  # the most for each, where the row says
    written: dict[str, float | None] = field(default_factory=dict)  # None while it has not been marked

    @property
    def who(self) -> str:
        return self.submission or str(self.told)


@dataclass
class Lab:
    name: str
    path: Path
    attempts: list[Attempt] = field(default_factory=list)
    points: dict[str, float] = field(default_factory=dict)  # the most for code, by chapter
    questions: dict[str, dict[str, float]] = field(default_factory=dict)  # their marks, by chapter and name
    writing_counts: bool = False  # once any written mark has been given

    def questions_of(self, attempt: Attempt) -> dict[str, float]:
        """The written questions that `attempt` was set, with their marks."""
        if attempt.key and attempt.max_score != self.points.get(attempt.chapter):  # another release's
            return attempt.questions
        return self.questions.get(attempt.chapter, {}) | attempt.questions


def require_in_range(marks: float | None, most: float, place: str) -> None:
    if marks is not None and not 0 <= marks <= most:
        raise CourseError(f"{place}: it gives {marks:g} out of {most:g}. Give a mark from 0 to {most:g}.")
