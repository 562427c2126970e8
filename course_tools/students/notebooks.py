"""The notebooks in a student's folder, as they were last saved."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from course_lib.classroom.notebook_file import read_plain
from course_lib.errors import CourseError, warn
from course_tools.grading.reading import read_work


@dataclass(frozen=True)
class Notebook:
    path: Path
    chapter: str
    code: list[str]
    printed: str  # by its cells
    weights: str  # of a project's model, if an output holds them

    @property
    def last_checks(self) -> dict[str, bool]:
        """Whether each exercise passed, as its check last printed."""
        return {name: mark == "✓" for mark, name in re.findall(r"(?m)^([✓✗]) (\w+)", self.printed)}


def chapters_in(folder: Path) -> list[Notebook]:
    """The folder's notebooks that are chapters, whatever they are called."""
    if not folder.is_dir():
        raise CourseError(f"{folder}: there is no such folder. Give the one that `course lab` made.")
    found = []
    for path in sorted(folder.glob("[!.]*.ipynb")):
        try:
            work = read_work(path, path.name)
            found.append(Notebook(path, work.chapter, work.code, _printed(path), work.weights))
        except CourseError as error:
            if path.stem[:2].isdigit():  # any other is the student's own business
                warn(str(error))
    return found


def _printed(path: Path) -> str:
    printed = []
    for cell in read_plain(path)["cells"]:
        with contextlib.suppress(AttributeError, TypeError):  # damaged outputs say nothing
            printed += ["".join(output.get("text", "")) for output in cell.get("outputs", [])]
    return "\n".join(printed)
