"""The instructor's file: which exercises count, for how many points, with which private checks, and what is added.

It is a Python file that makes one `Rules`. `course release` and `course grade` both take it as --rules.
"""

import difflib
import inspect
import re
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from course_lib.classroom.judging import judge
from course_lib.classroom.outline import Heading, Question, outline
from course_lib.classroom.registry import (
    Answer,
    Check,
    chapter_checks,
    chapter_number,
    chapters,
    find_chapter,
)
from course_lib.classroom.sources import exercise_sources
from course_lib.errors import CourseError
from course_lib.exercise import EXERCISES, Exercise
from course_lib.files import read_text
from course_lib.migrations.imports import upgrade_imports
from course_tools.grading.added_exercises import PLACEHOLDER, AddedExercise
from course_tools.grading.grade_book import FIRST, LAST
from course_tools.grading.references import try_reference

FORMAT_VERSION = 1
FILE_NAME = "<rules>"  # what tracebacks call the file
Test = Callable[[Answer], None]


@dataclass(frozen=True)
class Private:
    """One more check of an exercise, with points of its own. Students' notebooks never hold it."""

    exercise: str
    name: str
    points: float
    test: Test

    def as_check(self) -> Check:
        return Check(self.exercise, self.points, 0, "core", self.test)


@dataclass(kw_only=True)
class Rules:
    format: int
    title: str = ""  # of the handout
    note: str = ""  # Markdown for the handout: when it is due, and where
    drop: Sequence[str] = ()  # exercises that are given to the student solved, and not marked
    points: dict[str, float] = field(default_factory=dict)  # in place of the course's own
    written: bool = True  # whether the course's written questions are set
    seed: int = 0  # draws the checks' inputs
    test_seed: int | None = None  # draws the projects' private test sets. No worker is told it.
    source: str = field(
        default="", init=False
    )  # the file's text as it was written, which a journal knows it by
    private_checks: list[Private] = field(default_factory=list, init=False)
    added: dict[str, AddedExercise] = field(default_factory=dict, init=False)
    added_questions: dict[str, list[Question]] = field(default_factory=dict, init=False)  # by chapter

    def __post_init__(self) -> None:
        if self.format != FORMAT_VERSION:
            raise CourseError(
                f"it has format {self.format!r}, and this course reads format {FORMAT_VERSION}."
            )
        if not isinstance(self.drop, list | tuple | set):
            raise CourseError(f"`drop` should be a list of names, such as [{self.drop!r}].")
        for setting, kind in {
            "title": str,
            "note": str,
            "points": dict,
            "written": bool,
            "seed": int,
        }.items():
            if not isinstance(getattr(self, setting), kind):
                raise CourseError(f"`{setting}` should be of type {kind.__name__}.")
        for setting, seed in {"seed": self.seed, "test_seed": self.test_seed}.items():
            if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**32):
                raise CourseError(f"`{setting}` should be a whole number from 0 to 4294967295.")
        for name in self.drop:
            _require_exercise(name)
        for name, points in self.points.items():
            self._require_markable(name, points)

    def private(self, exercise: str, points: float = 1) -> Callable[[Test], Test]:
        """Mark a function as a private check of `exercise`. It takes the answer, and asserts things of it."""
        self._require_markable(exercise, points)

        def add(test: Test) -> Test:
            if any(check.name == test.__name__ for check in self.private_of(exercise)):
                raise CourseError(f"{exercise} has two private checks called {test.__name__}. Rename one.")
            self.private_checks.append(Private(exercise, test.__name__, points, test))
            return test

        return add

    def exercise(
        self, chapter: str, *, title: str, text: str = "", points: float = 1, minutes: int = 10
    ) -> Callable[[Answer], Answer]:
        """Mark a function as your answer to a new exercise. Students get its signature and docstring, under `text`."""
        chapter = find_chapter(str(chapter))

        def add(reference: Answer) -> Answer:
            name = reference.__name__
            _require_free(name, taken=[*exercise_sources(), *self.added, *FIRST, *LAST])
            _require_points(name, points)
            self.added[name] = AddedExercise(chapter, name, title, text, points, minutes, reference)
            EXERCISES[name] = Exercise(reference, reference)
            return reference

        return add

    def public(self, exercise: str) -> Callable[[Test], Test]:
        """Mark a function as the check of an exercise of your own. Students see it, and run it in their notebook."""
        if exercise not in self.added or self.added[exercise].test:
            raise CourseError(f"{exercise} is no exercise of yours that lacks a check. Define it above.")

        def add(test: Test) -> Test:
            self.added[exercise].test = test
            return test

        return add

    def question(self, chapter: str, name: str, *, text: str, rubric: str = "", marks: float = 1) -> None:
        """Add a written question to a chapter. `text` and `rubric` are Markdown, and `name` heads its column."""
        questions = self.added_questions.setdefault(find_chapter(str(chapter)), [])
        _require_free(name, taken=[question.name for question in questions])
        _require_points(name, marks)
        if not isinstance(text, str) or not text.strip() or not isinstance(rubric, str):
            raise CourseError(f"the question {name} needs its `text`, and any `rubric`, as strings.")
        text, rubric = inspect.cleandoc(text), inspect.cleandoc(rubric)
        questions.append(Question(text, PLACEHOLDER, rubric, marks, "", name))

    @property
    def has_secrets(self) -> bool:
        """Whether the file holds anything that students are not given."""
        return bool(self.private_checks or self.added or self.added_questions) or self.test_seed is not None

    def added_to(self, chapter: str) -> list[AddedExercise]:
        return [one for one in self.added.values() if one.chapter == chapter]

    def questions(self, chapter: str) -> list[Question]:
        """The written questions that are set."""
        return (outline(chapter).written if self.written else []) + self.added_questions.get(chapter, [])

    def headings(self, chapter: str) -> dict[str, Heading]:
        """Each exercise's number and title. Yours are numbered on from the chapter's."""
        given = outline(chapter).exercises
        return given | {
            one.name: Heading(f"{chapter_number(chapter)}.{number}", one.title)
            for number, one in enumerate(self.added_to(chapter), len(given) + 1)
        }

    def private_of(self, exercise: str) -> list[Private]:
        return [check for check in self.private_checks if check.exercise == exercise]

    def checks(self, chapter: str) -> dict[str, Check]:
        """The chapter's public checks that count, with their points under these rules."""
        return {
            name: replace(check, points=self.points.get(name, check.points))
            for name, check in chapter_checks(chapter).items()
            if name not in self.drop
        } | {one.name: one.as_check() for one in self.added_to(chapter)}

    def worth(self, chapter: str) -> dict[str, float]:
        """The points of each exercise that counts, with those of its private checks."""
        return {
            name: check.points + sum(private.points for private in self.private_of(name))
            for name, check in self.checks(chapter).items()
        }

    def public_points(self, chapter: str) -> dict[str, float]:
        """What a released notebook is told."""
        return {name: check.points for name, check in self.checks(chapter).items()}

    def _require_markable(self, exercise: str, points: float) -> None:
        if exercise not in self.added:
            _require_exercise(exercise)
        if exercise in self.drop:
            raise CourseError(f"{exercise} is dropped, so it can have no points and no private check.")
        _require_points(exercise, points)


def load_rules(path: Path | None, seed: int | None = None) -> Rules:
    """The rules in `path`, or the course's own."""
    return rules_from(read_text(path) if path else None, path, seed)


def rules_from(source: str | None, path: Path | None, seed: int | None = None) -> Rules:
    """The same, given the text of the file. Each of its checks is tried on the reference first."""
    try:
        rules = _executed(source) if source is not None else Rules(format=FORMAT_VERSION)
    except Exception as error:
        lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == FILE_NAME]
        cause = error if isinstance(error, CourseError) else f"{type(error).__name__}: {error}. Correct it."
        raise CourseError(f"{path}{f', line {lines[-1]}' if lines else ''}: {cause}") from None
    rules.seed = rules.seed if seed is None else seed
    own = [one.as_check() for one in rules.added.values()] + [one.as_check() for one in rules.private_checks]
    for check in own:
        if check.name not in rules.added:
            chapter_checks(next(name for name in chapters() if check.name in outline(name).exercises))
        verdict = try_reference(check, rules.seed)
        if not verdict.passed:
            raise CourseError(
                f"{path}: the reference for {check.name} fails your check {check.test.__name__}, "
                f"so right answers would too. Correct the check. It said: {verdict.advice}"
            )
    for added in rules.added.values():
        if judge(added.as_check(), lambda *args, **kwargs: None, rules.seed).passed:
            raise CourseError(
                f"{path}: your check of {added.name} passes an answer that does nothing. Add to it."
            )
    return rules


def _executed(source: str) -> Rules:
    names: dict[str, object] = {"__name__": "__main__"}
    exec(compile(upgrade_imports(source), FILE_NAME, "exec"), names)
    made = [value for value in names.values() if isinstance(value, Rules)]
    if len(made) != 1:
        raise CourseError("it should make one set of rules, as in `rules = Rules(format=1)`.")
    made[0].source = source
    for added in made[0].added.values():
        added.cells(source)  # to learn now whether it can be put in a notebook
    return made[0]


def _require_points(name: str, points: float) -> None:
    if isinstance(points, bool) or not isinstance(points, int | float) or points < 0 or points % 0.25:
        raise CourseError(f"{name} has {points!r} points. Give 0 or more, in steps of 0.25.")


def _require_free(name: str, taken: list[str]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-zA-Z]\w*", name):
        raise CourseError(f"{name!r} cannot head a column. Use letters, digits and _, as in `codes_in_use`.")
    if name in taken:
        raise CourseError(f"the name {name} is taken. Choose another.")


def _require_exercise(name: str) -> None:
    if not isinstance(name, str) or name not in exercise_sources():
        nearest = difflib.get_close_matches(str(name), exercise_sources(), n=1)
        way_out = f"Did you mean {nearest[0]!r}?" if nearest else "Use the name of the function."
        raise CourseError(f"there is no exercise {name!r}. {way_out}")
