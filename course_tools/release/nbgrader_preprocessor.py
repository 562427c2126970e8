"""How `nbgrader autograde` marks one of the course's labs: as `course grade` does, and without running a cell.

nbgrader's own way runs the student's notebook with the instructor's rights, beside the source and the grade book.
Only nbgrader imports this module.
"""

import base64
import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import Execute
from traitlets import Bool

from course_lib.classroom.notebook_file import read_plain
from course_lib.errors import CourseError
from course_lib.files import read_text
from course_tools.grading.cells import Pictures, read_cell
from course_tools.grading.collect import collect
from course_tools.grading.conditions import Conditions
from course_tools.grading.marking import mark_all
from course_tools.grading.marks import NOT_GRADED, OK, Marks
from course_tools.grading.sandbox import require_sandbox
from course_tools.grading.submissions import only_chapters
from course_tools.release.for_nbgrader import HIDDEN_TEST, grade_id_of, lab_file
from course_tools.release.lab_file import read_lab


class MarkInSandbox(Execute):
    """Writes each test cell's result as its output. A course's other assignments are run as they always are."""

    sandbox = Bool(True, help="Run answers inside bubblewrap. Without it, they can reach your files.").tag(
        config=True
    )

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> tuple[NotebookNode, Any]:
        course, ids = CourseDirectory(config=self.config), resources["nbgrader"]
        source = Path(course.format_path(course.source_directory, ".", ids["assignment"]))
        submitted = Path(course.format_path(course.submitted_directory, ids["student"], ids["assignment"]))
        name = f"{ids['notebook']}.ipynb"
        if not lab_file(source).exists() and HIDDEN_TEST not in read_text(source / name):
            return super().preprocess(nb, resources, km)

        lab = read_lab(lab_file(source))
        if self.sandbox:
            require_sandbox("set c.MarkInSandbox.sandbox = False", Path(course.root))
        conditions = Conditions(lab.rules, sandboxed=self.sandbox, closed=lab.closed, projects=False)
        submissions = collect([submitted / name], lab.rules.added_questions)[0]
        results: dict[str, tuple[bool, str]] = {}
        for marks in mark_all(only_chapters(submissions, lab.chapters), conditions):
            if marks.status.startswith(NOT_GRADED):  # an error is better than a zero that stands
                raise CourseError(marks.status)
            for note in marks.notes if marks.status == OK else [marks.status]:
                self.log.warning("%s: %s", submitted / name, note)
            results |= _results(marks)
        saved = _saved_outputs(submitted / name)
        for cell in nb.cells:
            about = cell.metadata.get("nbgrader", {})
            if cell.cell_type == "code" and about.get("grade") and not about.get("solution"):
                cell.outputs = [_output(*results.get(about["grade_id"], (False, "it could not be marked.")))]
            elif cell.cell_type == "code":
                cell.outputs = saved.get(cell.source, [])
        return nb, resources


def _results(marks: Marks) -> dict[str, tuple[bool, str]]:
    """Whether each test cell has passed, and what it says."""
    results = {}
    for name in marks.points:
        for number, one in enumerate(one for one in marks.outcomes if one.exercise == name):
            said = f"✓ {one.private or name}" if one.passed else f"{name}: {one.advice}"
            results[grade_id_of(name, number)] = (one.passed, said)
    return results


def _saved_outputs(path: Path) -> dict[str, list[NotebookNode]]:
    """By each cell's source, the text and pictures of the student's own run, for whoever marks the writing."""
    outputs = {}
    for cell in read_plain(path)["cells"]:
        pictures: Pictures = {}
        text = re.sub(r"(?m)^(~~~~~~|!\[.*)$\n?", "", read_cell(cell, pictures).saved).strip()
        shown = [{"text/plain": text}] if text else []
        shown += [
            {f"image/{name.partition('.')[2]}": base64.b64encode(content).decode()}
            for name, content in pictures.items()
        ]
        outputs[cell["source"]] = [v4.new_output("display_data", data) for data in shown]
    return outputs


def _output(passed: bool, text: str) -> NotebookNode:
    if passed:
        return v4.new_output("stream", name="stdout", text=f"{text}\n")
    return v4.new_output("error", ename="AssertionError", evalue=text, traceback=[text])
