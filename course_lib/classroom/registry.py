"""Which chapters there are, and which checks each one has."""

import functools
import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from course_lib.classroom.sources import exercise_sources
from course_lib.errors import CourseError
from course_lib.paths import ROOT

Answer = Callable[..., Any]
Level = Literal["warm-up", "core", "stretch"]
BLANK = "not written yet."  # the advice on an answer that is still blank


@dataclass(frozen=True)
class Check:
    name: str  # the exercise's
    points: float  # whole, unless an instructor has changed them
    minutes: int
    level: Level
    test: Callable[[Answer], None]  # raises a `Mistake` unless the answer is right
    batch: tuple[int, ...] = ()  # the arguments whose first axis may be 1, or too long for a loop
    gradient: bool = False  # later code gives it tensors that autograd is following


def checks(
    name: str, *, points: int, minutes: int, level: Level, batch: tuple[int, ...] = (), gradient: bool = False
) -> Callable[[Callable[[Answer], None]], Check]:
    """Declare a function to be the check of the exercise `name`."""
    return lambda test: Check(name, points, minutes, level, test, batch, gradient)


@functools.cache
def _manifest() -> dict[str, str]:
    """The chapters in order, each with the module that holds its checks."""
    return json.loads((ROOT / "assets/chapters.json").read_bytes())["checks"]


def chapters() -> list[str]:
    """The chapters' names, in order."""
    return list(_manifest())


def present_chapters() -> list[str]:
    """All of them, but in a closed lab's copy of the course, which has only its own."""
    return [chapter for chapter in chapters() if (ROOT / "notebooks" / f"{chapter}.ipynb").exists()]


def chapter_number(chapter: str) -> str:
    """The "4" of "04_fsq". A chapter that was added between two others has a letter too, as in "14b"."""
    return chapter.partition("_")[0].removeprefix("0")


def find_chapter(text: str) -> str:
    """The chapter that "04_fsq", "04", "4" or "solutions/04_fsq.ipynb" means."""
    stem = text.replace("\\", "/").split("/")[-1].removesuffix(".ipynb")
    for chapter in chapters():
        if stem in (chapter, chapter.partition("_")[0], chapter_number(chapter)):
            return chapter
    raise CourseError(f"There is no chapter {text!r}. Choose from: {', '.join(chapters())}.")


def released_exercises() -> dict[str, list[str]]:
    """The exercises of each released notebook, by its digest."""
    return json.loads((ROOT / "assets/released_exercises.json").read_bytes())


def checks_module(chapter: str) -> str:
    return _manifest()[chapter]


def chapter_checks(chapter: str) -> dict[str, Check]:
    """A chapter's checks by exercise, in order. The exercises' own modules are imported too."""
    module = importlib.import_module(checks_module(chapter))
    found = {value.name: value for value in vars(module).values() if isinstance(value, Check)}
    for name in found:
        importlib.import_module(exercise_sources()[name].module)
    return found


def count(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
