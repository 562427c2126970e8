"""The code that goes into an entry: the answers that build and run a model, with all that they rest on."""

import inspect
import linecache
import math
import re
from collections.abc import Collection
from typing import Any

from course_lib.classroom.finding import checked_by, given_code, readings, with_own_modules
from course_lib.classroom.sources import exercise_sources
from course_lib.classroom.statements import Statement, statements
from course_lib.exercise import EXERCISES
from course_systems.projects.entries import Programs
from course_systems.projects.task import Project, chapter_for


def milestones(project: Project) -> list[str]:
    package = f"{__package__}.{project.name}."
    return [name for name, source in exercise_sources().items() if source.module.startswith(package)]


def in_use(project: Project, programs: Programs) -> Programs:
    """Those of `programs` that build or run the model, or that one of those mentions."""
    waiting, used = [project.build.__name__, *project.runs], {}
    while waiting:
        if (name := waiting.pop()) in programs and name not in used:
            used[name] = programs[name]
            waiting += re.findall(r"\w+", "\n".join(programs[name][0]))
    return used


def candidates(project: Project, cells: list[str], names: dict[str, Any]) -> list[Programs]:
    """The answers that have passed in the `cells` that have run, as they stand now, and then as they were checked.

    The two differ if, say, a width has been changed since. `names` are the notebook's variables.
    """
    answers = [EXERCISES[name].answer for name in milestones(project) if name in EXERCISES]
    files = dict.fromkeys(answer.__code__.co_filename for answer in answers if inspect.isfunction(answer))
    saved = ["".join(linecache.getlines(file)) for file in files]  # an answer may be from an earlier sitting
    history = given_code(chapter_for(project)) + statements([*saved, *cells])
    bound = sorted({name for statement in history for name in statement.binds})
    constants = [f"{name} = {names[name]!r}" for name in bound if name in names and _is_constant(names[name])]
    now = [statement for statement in history if not checked_by(statement)] + statements(constants)
    first, second = (in_use(project, _programs(milestones(project), notebook)) for notebook in (now, history))
    return [first] if first == second else [first, second]


def _programs(exercises: Collection[str], notebook: list[Statement]) -> Programs:
    found: Programs = {}
    for name in exercises:
        if name in EXERCISES and EXERCISES[name].answer:
            for program, answer in readings(name, notebook, set(exercises) - {name})[:1]:
                found[name] = with_own_modules(program, notebook), answer
    return found


def _is_constant(value: Any) -> bool:
    """Whether a value can stand in for the code that found it, which may have been a whole search."""
    if type(value) in (list, tuple, dict):
        parts = value.items() if isinstance(value, dict) else value
        return len(value) <= 100 and all(map(_is_constant, parts))
    if type(value) is str:
        return not value.startswith(("cuda", "mps"))  # a device is chosen afresh on the grader's computer
    return value is None or type(value) in (bool, int) or (type(value) is float and math.isfinite(value))
