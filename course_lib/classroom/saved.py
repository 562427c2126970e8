"""Passed answers as Python files in the student's folder, which later chapters and `course demo --mine` run.

None is ever deleted: one that is replaced, or that gives wrong results, moves to a folder within.
"""

import contextlib
import hashlib
import importlib.util
import itertools
import re
from collections.abc import Callable
from pathlib import Path

from course_lib.classroom.notebook_file import read_plain
from course_lib.classroom.outline import outline
from course_lib.classroom.registry import Answer, Check, chapter_checks, checks_module, present_chapters
from course_lib.classroom.sources import exercise_sources
from course_lib.classroom.standalone import as_a_module, own_modules, programs, tried
from course_lib.errors import CourseError, warn
from course_lib.exercise import EXERCISES
from course_lib.files import read_bytes, read_text, replacing, write_text

FORMAT_VERSION = 1
SET_ASIDE = "set_aside"
_FOOTER = re.compile(r"^# Format (\d+)\. Passed as \w*\..*\s*", re.MULTILINE)


def save_answer(folder: Path, chapter: str, name: str, cells: list[str]) -> Path:
    """Write the answer to `name` that the code `cells` define, once the file itself has passed the check."""
    path, check = folder / f"{name}.py", chapter_checks(chapter)[name]
    problem = "its code could not be found among the cells that have run."
    for program in programs(chapter, cells)[name]:
        body = as_a_module(chapter, name, program)
        text = _signed(body, path, chapter)
        if path.is_file() and path.read_bytes() == text.encode():
            return path
        verdict = tried(body, path, chapter, check)[1]
        if verdict.passed:
            if path.exists():
                _copy_aside(path)
            write_text(path, text)
            return path
        problem = verdict.advice
    raise CourseError(f"Apart from the notebook it fails, so later chapters will not use it: {problem}")


def save_from_notebooks(folder: Path, notebooks: dict[Path, str]) -> None:
    """Save the answers in `notebooks`, each with its chapter, that pass and have no file yet."""
    for path, chapter in notebooks.items():
        cells = [cell["source"] for cell in read_plain(path)["cells"] if cell["cell_type"] == "code"]
        for name, found in programs(chapter, cells).items():
            if found and not (folder / f"{name}.py").exists():
                with contextlib.suppress(CourseError):  # it is not right yet, and its check says why
                    save_answer(folder, chapter, name, cells)


def read_answer(path: Path, chapter: str) -> tuple[str, bool]:
    """A saved answer's code, and whether just that code has passed today's checks. Nothing runs."""
    text = read_text(path)
    if (footer := _FOOTER.search(text)) and int(footer[1]) > FORMAT_VERSION:
        raise CourseError(f"{path}: a newer version of the course saved it. Upgrade the course.")
    body = _FOOTER.sub("", text).rstrip("\n") + "\n"
    return body, text == _signed(body, path, chapter)


def load_answers(folder: Path, wanted: Callable[[str], bool] = lambda name: True) -> list[str]:
    """Put the saved answers that are `wanted` in their references' places, and return their names.

    An answer that is in use already stays.
    """
    saved, loaded = {path.stem for path in folder.glob("*.py")}, []
    for chapter in present_chapters() if saved else ():
        for name in outline(chapter).exercises:
            if name in saved and name in exercise_sources() and wanted(name):
                check, path = chapter_checks(chapter)[name], folder / f"{name}.py"
                try:
                    EXERCISES[name].answer = EXERCISES[name].answer or _load(path, chapter, check)
                    loaded.append(name)
                except (CourseError, OSError) as error:
                    warn(f"{error}\nUntil then this answer is not used.")
                except KeyboardInterrupt as stop:
                    stop.add_note(f"{path} was being checked. If it never returns, mend it or move it away.")
                    raise
    return loaded


def _load(path: Path, chapter: str, check: Check) -> Answer:
    """Only a wrong result displaces an answer. An error may be the fault of a module, a file or this computer."""
    body, trusted = read_answer(path, chapter)
    answer, verdict = tried(body, path, chapter, check, trusted)
    if verdict.wrong and not own_modules(body, path.absolute().parent.parent):
        place = _copy_aside(path)
        path.unlink()
        raise CourseError(
            f"{path}: it no longer passes, and is set aside as {place}: {verdict.advice}\n"
            f"Mend it in {chapter}, and run its check there."
        )
    if not verdict.passed:
        raise CourseError(
            f"{path}: {verdict.advice}\nMend the file or what it needs, or run its check in {chapter}."
        )
    if not trusted:
        # It is checked again next time if the folder is read-only, or if an editor has left UTF-8.
        with contextlib.suppress(CourseError, UnicodeDecodeError):
            read_bytes(path).decode()
            write_text(path, _signed(body, path, chapter))
    return answer


def evidence(body: str, home: Path, chapter: str) -> str:
    """A hash of all that a verdict rests on: the code, the student's modules in `home`, and the chapter's checks."""
    checks = importlib.util.find_spec(checks_module(chapter))
    assert checks and checks.origin
    digest = hashlib.sha256(f"{body}{read_text(Path(checks.origin))}".encode(errors="replace"))
    for module in own_modules(body, home):
        digest.update(read_bytes(module))
    return digest.hexdigest()[:16]


def _signed(body: str, path: Path, chapter: str) -> str:
    """The last line says which text passed which checks. While it holds, they need not run again."""
    digest = evidence(body, path.absolute().parent.parent, chapter)
    return f"{body}\n\n# Format {FORMAT_VERSION}. Passed as {digest}. After an edit it is checked again.\n"


def _copy_aside(path: Path) -> Path:
    """A copy, so that there is no moment at which the answer's own file is missing."""
    places = (path.parent / SET_ASIDE / f"{path.stem}_{number}.py" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    with replacing(place) as scratch:
        scratch.write_bytes(read_bytes(path))
    return place
