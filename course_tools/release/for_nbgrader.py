"""The lab as a course directory for nbgrader: its configuration, and source notebooks with its cell metadata."""

import re
from collections.abc import Sequence
from pathlib import Path

from nbformat import NotebookNode, from_dict, v4

from course_lib.classroom.notebook_file import tags, write_notebook
from course_lib.classroom.sources import exercise_sources
from course_lib.files import write_text
from course_tools.authoring.colab_cell import pin_wheel
from course_tools.authoring.package import build_wheel
from course_tools.grading.rules import Rules
from course_tools.release.lab_file import Lab
from course_tools.release.notebooks import released
from course_tools.release.plain import students_wheel, write_handout

SCHEMA_VERSION = 3  # of nbgrader's metadata
HIDDEN_TEST = "from course_tools.release.in_nbgrader import autograde"
CONFIG = '''\
"""Settings for nbgrader, written by `course release`. In a course of your own, add these lines to its file."""

c = get_config()  # noqa: F821

# nbgrader's own steps, but that the first marks the course's labs in a sandbox, and runs none of their cells.
c.Autograde.autograde_preprocessors = [
    "course_tools.release.nbgrader_preprocessor.MarkInSandbox",
    "nbgrader.preprocessors.IgnorePattern",
    "nbconvert.preprocessors.ClearMetadataPreprocessor",
    "nbgrader.preprocessors.LimitOutput",
    "nbgrader.preprocessors.SaveAutoGrades",
    "nbgrader.preprocessors.AssignLatePenalties",
    "nbgrader.preprocessors.CheckCellMetadata",
]
'''


def assignment_name(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", title.lower()).strip("_")[:40] or "lab"


def lab_file(source: Path) -> Path:
    """Beside an assignment's source folder, since nbgrader gives students all that is in it."""
    return source.with_name(f"{source.name}.json")


def grade_id_of(exercise: str, private: int) -> str:
    """The test cell of an exercise's public check, which is 0, or of one of its private checks."""
    return f"{exercise}-private-{private}" if private else f"{exercise}-check"


def write_nbgrader(
    folder: Path, chapters: list[str], rules: Rules, assignment: str, closed: bool = False
) -> None:
    wheel = build_wheel(folder)  # outside the assignment, which is copied several times for every student
    if closed:  # autograding still needs the whole course
        wheel = students_wheel(folder / "student", chapters, rules, closed)
    write_text(folder / "nbgrader_config.py", CONFIG)
    source = folder / "source" / assignment
    write_text(lab_file(source), Lab(chapters, rules, closed).as_json())
    for chapter in chapters:
        notebook = source_notebook(chapter, rules, chapters * closed)
        pin_wheel(notebook, wheel)
        write_notebook(source / f"{chapter}.ipynb", notebook)
    write_handout(source, chapters, rules, wheel.name, "nbgrader", closed)


def source_notebook(chapter: str, rules: Rules, closed: Sequence[str] = ()) -> NotebookNode:
    """The instructor's version, from which `nbgrader generate_assignment` makes the student's."""
    notebook, cells = released(chapter, rules, closed), []
    hidden = f"### BEGIN HIDDEN TESTS\n{HIDDEN_TEST}\nautograde()\n### END HIDDEN TESTS"
    questions, name = iter(rules.questions(chapter)), ""
    for cell in notebook.cells:
        cells.append(cell)
        if "exercise" in tags(cell):
            name = cell.metadata.exercise
            source = (
                rules.added[name].cells(rules.source).exercise
                if name in rules.added
                else exercise_sources()[name]
            )
            head = source.blank.removesuffix("    raise NotImplementedError")
            cell.source = (
                f"{head}    ### BEGIN SOLUTION\n{source.solved.removeprefix(head)}\n    ### END SOLUTION"
            )
            _label(cell, name, solution=True)
        elif "check" in tags(cell):
            cell.source = f"{hidden}\n{cell.source}"
            _label(cell, grade_id_of(name, 0), points=rules.checks(chapter)[name].points)
            for number, private in enumerate(rules.private_of(name), 1):
                remark = "# Your instructor checks more of this answer here. Leave this cell in place."
                label = grade_id_of(name, number)
                cells.append(v4.new_code_cell(f"{remark}\n{hidden}", id=label))
                _label(cells[-1], label, points=private.points)
        elif "written" in tags(cell):
            question = next(questions)
            cell.source = question.rubric  # nbgrader replaces all of it for students
            _label(cell, f"written-{question.name}", solution=True, points=question.marks)
    notebook.cells = cells
    return notebook


def _label(cell: NotebookNode, grade_id: str, solution: bool = False, points: float | None = None) -> None:
    graded = {"grade": False} if points is None else {"grade": True, "points": points}
    common = {"schema_version": SCHEMA_VERSION, "grade_id": grade_id, "task": False}
    cell.metadata.nbgrader = from_dict({**common, **graded, "solution": solution, "locked": not solution})
