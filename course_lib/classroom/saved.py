"""Passed answers as Python files in the student's folder, which later chapters and `course demo --mine` run.

A file holds one answer with the imports, constants and helpers that it needs. None is ever deleted: one that is
replaced, or that no longer passes, moves to a folder within.
"""

import __future__

import hashlib
import importlib
import inspect
import itertools
import re
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from course_lib.classroom.finding import given_code, own_code, readings
from course_lib.classroom.judging import judge
from course_lib.classroom.outline import outline
from course_lib.classroom.registry import Answer, Check, chapter_checks, chapters
from course_lib.classroom.sources import exercise_sources
from course_lib.classroom.statements import statements
from course_lib.errors import CourseError, warn
from course_lib.exercise import EXERCISES
from course_lib.files import read_text, write_text
from course_lib.migrations.imports import upgrade_imports

FORMAT_VERSION = 1
SET_ASIDE = "set_aside"
_FOOTER = re.compile(r"^# Format (\d+)\. Passed as \w*\..*\s*", re.MULTILINE)


def save_answer(folder: Path, chapter: str, name: str, cells: list[str]) -> Path:
    """Write the answer to `name` that the code `cells` define, once the file itself has passed the check."""
    path, check = folder / f"{name}.py", chapter_checks(chapter)[name]
    problem = "its code could not be found among the cells that have run."
    for program in _programs(chapter, name, cells):
        body = _as_a_module(chapter, name, program)
        text = _signed(body, check)
        if path.is_file() and path.read_bytes() == text.encode():
            return path
        if not (problem := _tried(body, path, chapter, check)[1]):
            if path.exists():
                _set_aside(path)
            write_text(path, text)
            return path
    raise CourseError(f"Apart from the notebook it fails, so later chapters will not use it: {problem}")


def _programs(chapter: str, name: str, cells: list[str]) -> list[list[str]]:
    """Each reading of the answer, as its statements. What the chapter itself computes or trains is left out."""
    written = statements([upgrade_imports(cell) for cell in cells])
    notebook = given_code(chapter) + written
    kept = {one.source for one in given_code(chapter) + own_code(chapter, written)}
    found = readings(name, notebook, set(outline(chapter).exercises) - {name})
    return [[source for source in dict.fromkeys(program) if source in kept] for program, _ in found]


def _as_a_module(chapter: str, name: str, program: list[str]) -> str:
    imports = [source for source in program if source.startswith(("import ", "from "))]
    rest = [source for source in program if source not in imports]
    words = set(re.findall(r"\w+", "\n".join(rest)))
    for other in outline(
        chapter
    ).exercises:  # the library's name runs the student's version, if they have one
        module = exercise_sources()[other].module
        if other != name and other in words and hasattr(importlib.import_module(module), other):
            imports.append(f"from {module} import {other}  # this runs my own answer, if that has passed")
    heading = outline(chapter).exercises[name]
    about = f'"""My answer to exercise {heading.number} of {chapter}: {heading.title}."""'
    return "\n\n\n".join([f"{about}\n\n" + "\n".join(imports), *rest]) + "\n"


def _signed(body: str, check: Check) -> str:
    """The last line says which text passed which checks. While it holds, they need not run again."""
    checks = read_text(Path(inspect.getfile(check.test)))
    digest = hashlib.sha256(f"{body}{checks}".encode(errors="replace")).hexdigest()[:16]
    return f"{body}\n\n# Format {FORMAT_VERSION}. Passed as {digest}. After an edit it is checked again.\n"


def _defined(body: str, path: Path, chapter: str, name: str) -> Any:
    others = {other: EXERCISES[other].dispatcher for other in outline(chapter).exercises if other != name}
    module = sys.modules[f"my_answers.{name}"] = ModuleType(
        f"my_answers.{name}"
    )  # a dataclass looks itself up
    (names := vars(module)).update(others)
    exec(compile(upgrade_imports(body), path, "exec", __future__.annotations.compiler_flag), names)
    return names.get(name)


def _tried(
    body: str, path: Path, chapter: str, check: Check, trusted: bool = False
) -> tuple[Answer | None, str]:
    """The function that `body` defines, or else why it will not do."""
    try:
        answer = _defined(body, path, chapter, check.name)
    except (Exception, SystemExit) as error:
        return None, f"it raised {type(error).__name__}: {error}"
    advice = "" if trusted else judge(check, answer, secrets.randbits(31)).advice
    return None if advice else answer, advice


def _set_aside(path: Path) -> Path:
    places = (path.parent / SET_ASIDE / f"{path.stem}_{number}.py" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(exist_ok=True)
    return path.rename(place)


def load_answers(folder: Path, wanted: Callable[[str], bool] = lambda module: True) -> list[str]:
    """Put the saved answers in their references' places, and return their names.

    `wanted` says, of an exercise's module, whether it matters here. An answer that is in use already stays.
    """
    saved, loaded = {path.stem for path in folder.glob("*.py")}, []
    for chapter in chapters() if saved else ():
        for name in outline(chapter).exercises if _has_outline(chapter) else ():
            if name in saved and wanted(exercise_sources()[name].module):
                check, path = chapter_checks(chapter)[name], folder / f"{name}.py"
                try:
                    EXERCISES[name].answer = EXERCISES[name].answer or _load(path, chapter, check)
                except (CourseError, OSError) as error:
                    warn(f"{error} The reference stands in for it.")
                loaded += [name] if EXERCISES[name].answer else []
    return loaded


def _has_outline(chapter: str) -> bool:
    """A closed lab's copy of the course has only its own chapters."""
    try:
        return bool(outline(chapter))
    except CourseError:
        return False


def _load(path: Path, chapter: str, check: Check) -> Answer | None:
    text = read_text(path).replace("\r\n", "\n")
    if (footer := _FOOTER.search(text)) and int(footer[1]) > FORMAT_VERSION:
        raise CourseError(f"{path}: a newer version of the course saved it. Upgrade the course.")
    body = _FOOTER.sub("", text).rstrip("\n") + "\n"
    answer, problem = _tried(body, path, chapter, check, trusted=text == _signed(body, check))
    if problem:
        raise CourseError(
            f"{path}: it no longer passes, and is set aside as {_set_aside(path)}. {problem}\n"
            f"Mend it in {chapter}, and run its check there."
        )
    if text != _signed(body, check):
        write_text(path, _signed(body, check))
    return answer


def save_from_notebooks(folder: Path, notebooks: dict[Path, str]) -> None:
    """Save the answers in `notebooks`, each with its chapter, that pass and have no file yet."""
    from course_lib.classroom.notebook_file import read_plain

    for path, chapter in notebooks.items():
        cells = [cell["source"] for cell in read_plain(path)["cells"] if cell["cell_type"] == "code"]
        for name in outline(chapter).exercises:
            if not (folder / f"{name}.py").exists() and _programs(chapter, name, cells):
                try:
                    save_answer(folder, chapter, name, cells)
                except CourseError:
                    continue  # it is not right yet, and its check in the notebook says why
