"""The lab as a course directory for nbgrader: its configuration, and source notebooks with its cell metadata."""

import re
from collections.abc import Sequence
from pathlib import Path

from nbformat import NotebookNode, from_dict, v4

from course_lib.classroom.notebook_file import tags, write_notebook
from course_lib.classroom.sources import exercise_sources
from course_lib.files import write_text
from course_tools.authoring.package import build_wheel
from course_tools.grading.rules import Rules
from course_tools.release.notebooks import released
from course_tools.release.plain import students_wheel, write_handout

SCHEMA_VERSION = 3  # of nbgrader's metadata
CONFIG = '''\
"""Settings for nbgrader, written by `course release`. In a course of your own, add these lines to its file."""

c = get_config()  # noqa: F821
c.Execute.timeout = 600  # seconds for a cell; some train a model

# nbgrader runs whole notebooks. No mark depends on their training or their data, so keep both small.
# This reaches only the kernels that nbgrader starts, and not those of a Jupyter server in this folder.
c.Execute.extra_arguments = [
    "--IPKernelApp.exec_lines=__import__('os').environ.update(COURSE_PRESET='smoke', COURSE_OFFLINE='1')",
]
'''


def assignment_name(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", title.lower()).strip("_")[:40] or "lab"


def write_nbgrader(
    folder: Path, chapters: list[str], rules: Rules, assignment: str, closed: bool = False
) -> None:
    wheel = build_wheel(folder)  # outside the assignment, which is copied several times for every student
    if closed:  # autograding still needs the whole course
        wheel = students_wheel(folder / "student", chapters, rules, closed)
    write_text(folder / "nbgrader_config.py", CONFIG)
    source = folder / "source" / assignment
    for chapter in chapters:
        write_notebook(source / f"{chapter}.ipynb", source_notebook(chapter, rules, chapters * closed))
    write_handout(source, chapters, rules, wheel.name, "nbgrader", closed)


def source_notebook(chapter: str, rules: Rules, closed: Sequence[str] = ()) -> NotebookNode:
    """The instructor's version, from which `nbgrader generate_assignment` makes the student's."""
    notebook, cells = released(chapter, rules, closed), []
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
            cell.source = f"{_hidden(chapter, name, rules)}\n{cell.source}"
            _label(cell, f"{name}-check", points=rules.checks(chapter)[name].points)
            for number, private in enumerate(rules.private_of(name), 1):
                remark = "# Your instructor checks more of this answer here. Leave this cell in place."
                label = f"{name}-private-{number}"
                cells.append(
                    v4.new_code_cell(f"{remark}\n{_hidden(chapter, name, rules, private.name)}", id=label)
                )
                _label(cells[-1], label, points=private.points)
        elif "written" in tags(cell):
            question = next(questions)
            cell.source = question.rubric  # nbgrader replaces all of it for students
            _label(cell, f"written-{question.name}", solution=True, points=question.marks)
    notebook.cells = cells
    return notebook


def _hidden(chapter: str, name: str, rules: Rules, private: str = "") -> str:
    more = f", private={private!r}, rules={rules.source!r}" if private or name in rules.added else ""
    return (
        "### BEGIN HIDDEN TESTS\n"
        "from course_tools.release.in_nbgrader import autograde\n"
        f"autograde(globals(), {chapter!r}, {name!r}, seed={rules.seed}{more})\n"
        "### END HIDDEN TESTS"
    )


def _label(cell: NotebookNode, grade_id: str, solution: bool = False, points: float | None = None) -> None:
    graded = {"grade": False} if points is None else {"grade": True, "points": points}
    common = {"schema_version": SCHEMA_VERSION, "grade_id": grade_id, "task": False}
    cell.metadata.nbgrader = from_dict({**common, **graded, "solution": solution, "locked": not solution})
