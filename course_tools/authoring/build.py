"""`course build`: refresh a solution from the library, and derive the student's notebook from it."""

import copy
import re
from pathlib import Path

from nbformat import NotebookNode, from_dict

from course_lib.classroom.notebook_file import (
    FORMAT_VERSION,
    as_text,
    authored,
    digest,
    read_notebook,
    tags,
    write_notebook,
)
from course_lib.classroom.registry import chapter_checks, chapter_number, count
from course_lib.classroom.sources import exercise_sources, shown_source
from course_lib.errors import CourseError
from course_lib.files import read_text
from course_lib.paths import ROOT
from course_tools.authoring.colab_cell import with_colab_cells
from course_tools.authoring.stamp import execute, staleness

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_HEADING = re.compile(r"^\*\*Exercise[^·\n]*· (.+?)\*\*.*$", re.MULTILINE)
_OWN_METADATA = ("tags", "exercise", "shows")


def build(chapter: str, run: bool = False, root: Path = ROOT) -> list[str]:
    """Write both notebooks of a chapter, with fresh outputs if `run`. Returns what is stale after that."""
    solution_file, student_file = _files(chapter, root)
    if student_file.exists():
        student = read_notebook(student_file)
        if student.metadata.get("course", {}).get("generated") != digest(student.cells):
            raise CourseError(
                f"{student_file}: it has been edited, and a build would overwrite that work. Move it elsewhere."
            )
    solution = refreshed(read_notebook(solution_file), chapter)
    if run:
        execute(solution, chapter, root / "docs/sliders" / f"{chapter}.zip")
    write_notebook(solution_file, solution)
    write_notebook(student_file, for_students(solution))
    return [f"{solution_file}: {reason}" for reason in staleness(solution)]


def problems(chapter: str, root: Path = ROOT) -> list[str]:
    """What `build` would change, and why the stored outputs do not count. Writes nothing."""
    solution_file, student_file = _files(chapter, root)
    solution = refreshed(read_notebook(solution_file), chapter)
    found = [f"{solution_file}: {reason}" for reason in staleness(solution)]
    for path, notebook in [(solution_file, solution), (student_file, for_students(solution))]:
        if not path.exists() or read_text(path) != as_text(notebook):
            found.append(f"{path}: a rebuild would change it. Run `course build {chapter}`.")
    return found


def refreshed(solution: NotebookNode, chapter: str) -> NotebookNode:
    """The solution with its exercise, check, shown and Colab cells and its exercises' headings written afresh."""
    solution = copy.deepcopy(solution)
    solution.cells = authored(solution.cells)
    checks = chapter_checks(chapter)
    names = [cell.metadata.get("exercise") for cell in solution.cells if "exercise" in tags(cell)]
    if names != list(checks):
        raise CourseError(
            f"{chapter}: its exercise cells are {names} and its checks {list(checks)}. Match them."
        )
    heading = None
    for index, cell in enumerate(solution.cells):
        cell.id = f"cell-{index}"
        cell.metadata = from_dict(
            {key: cell.metadata[key] for key in _OWN_METADATA if cell.metadata.get(key)}
        )
        if cell.cell_type == "markdown" and _HEADING.search(cell.source):
            heading = cell
        elif "shown" in tags(cell):
            cell.source = shown_source(cell.metadata.get("shows", ""))
        elif "exercise" in tags(cell):
            own = checks[cell.metadata.exercise]
            following = solution.cells[index + 1 : index + 2]
            if heading is None or not following or "check" not in tags(following[0]):
                raise CourseError(
                    f"{chapter}: give {own.name} a heading before it and a check cell after it."
                )
            label = f"Exercise {chapter_number(chapter)}.{names.index(own.name) + 1}"
            details = f"{own.level}, {own.minutes} minutes, {count(own.points, 'point')}"
            heading.source = _HEADING.sub(rf"**{label} · \1** ({details})", heading.source)
            cell.source, following[0].source = exercise_sources()[own.name].solved, f'check("{own.name}")'
            heading = None
    solution.cells = with_colab_cells(solution.cells, f"solutions/{chapter}.ipynb")
    course = {**solution.metadata.get("course", {}), "chapter": chapter, "format": FORMAT_VERSION}
    solution.metadata = from_dict(
        {"kernelspec": KERNEL, "language_info": {"name": "python"}, "course": course}
    )
    solution.nbformat, solution.nbformat_minor = 4, 5
    return solution


def for_students(solution: NotebookNode) -> NotebookNode:
    """The solution without its answers, outputs, rubric and assertions."""
    student = copy.deepcopy(solution)
    kept = [cell for cell in student.cells if not {"rubric", "solution-only"} & set(tags(cell))]
    student.cells = with_colab_cells(kept, f"notebooks/{student.metadata.course.chapter}.ipynb")
    for cell in student.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if "exercise" in tags(cell):
            cell.source = exercise_sources()[cell.metadata.exercise].blank
    student.metadata.course.pop("stamp", None)
    student.metadata.course.generated = digest(student.cells)
    return student


def _files(chapter: str, root: Path) -> tuple[Path, Path]:
    return root / "solutions" / f"{chapter}.ipynb", root / "notebooks" / f"{chapter}.ipynb"
