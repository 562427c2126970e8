"""A chapter's student notebook, under an instructor's rules."""

import inspect
import json
import re
from collections.abc import Sequence

from nbformat import NotebookNode, v4

from course_lib.classroom.notebook_file import COLAB_TAG, digest, read_notebook, tags
from course_lib.classroom.outline import HEADING, WRITTEN_HEADING
from course_lib.classroom.registry import chapter_checks, count
from course_lib.classroom.sources import exercise_sources
from course_lib.paths import ROOT
from course_tools.grading.added_exercises import NOT_MARKED, QUESTION_HEADING, SECTION, UNSEEN
from course_tools.grading.rules import Rules
from course_tools.release.closed import close_notebook

_BEGIN = re.compile(r'^begin\(("\w+")\)', re.MULTILINE)


def released(chapter: str, rules: Rules, closed: Sequence[str] = ()) -> NotebookNode:
    """The notebook with its points changed, dropped exercises solved and new ones added. It holds no private check.

    `closed` has all the chapters of a closed lab.
    """
    notebook = read_notebook(ROOT / "notebooks" / f"{chapter}.ipynb")
    changed = rules.checks(chapter) != chapter_checks(chapter)
    kept: list[NotebookNode] = []
    for cell in notebook.cells:
        if COLAB_TAG in tags(cell) and cell.cell_type == "markdown":
            continue  # the badge would open the course's own notebook, and not the lab's
        if "check" in tags(cell) and "exercise" not in tags(kept[-1]):
            continue
        if "written" in tags(cell) and not rules.written:
            kept[-1].source = WRITTEN_HEADING.sub(NOT_MARKED, kept[-1].source)
            continue
        if "exercise" in tags(cell):
            name = cell.metadata.exercise
            heading = next(other for other in reversed(kept) if HEADING.search(other.source))
            details = _details(chapter, name, rules)
            heading.source = HEADING.sub(rf"**Exercise \g<number> · \g<title>** ({details})", heading.source)
            if name in rules.drop:
                cell.source, cell.metadata = exercise_sources()[name].solved, NotebookNode()
        elif cell.cell_type == "code" and changed:
            cell.source = _BEGIN.sub(
                rf"begin(\1, points={json.dumps(rules.public_points(chapter))})", cell.source
            )
        kept.append(cell)
    last = max(index for index, cell in enumerate(kept) if cell.cell_type == "code")  # it lists the points
    kept[last:last] = _added(chapter, rules)
    if closed:
        close_notebook(kept, chapter, closed, rules.added)
        notebook.metadata.course.closed = True  # for the grader, whatever becomes of the cells
    notebook.cells = kept
    made = notebook.metadata.course
    made.released_from, made.generated = made.generated, digest(kept)
    return notebook


def _added(chapter: str, rules: Rules) -> list[NotebookNode]:
    """The cells of the instructor's own exercises and questions."""
    cells, headings = [], rules.headings(chapter)
    for one in rules.added_to(chapter):
        code = one.cells(rules.source)
        title = (
            f"**Exercise {headings[one.name].number} · {one.title}** ({_details(chapter, one.name, rules)})"
        )
        cells += [
            v4.new_markdown_cell(f"{title}\n\n{inspect.cleandoc(one.text)}".strip()),
            v4.new_code_cell(
                f"# What the exercise needs, and its check. Run this cell as it is.\n{code.given}"
            ),
            v4.new_code_cell(code.exercise.blank, metadata={"tags": ["exercise"], "exercise": one.name}),
            v4.new_code_cell(code.check, metadata={"tags": ["check"]}),
        ]
    for question in rules.added_questions.get(chapter, []):
        heading = f"{QUESTION_HEADING}: `{question.name}` ({count(question.marks, 'mark')})"
        cells += [
            v4.new_markdown_cell(f"{heading}\n\n{question.text}"),
            v4.new_markdown_cell(
                question.placeholder, metadata={"tags": ["written"], "question": question.name}
            ),
        ]
    cells = [v4.new_markdown_cell(SECTION), *cells] if cells else []
    for number, cell in enumerate(cells):
        cell.id = f"added-{number}"
    return cells


def _details(chapter: str, name: str, rules: Rules) -> str:
    if name in rules.drop:
        return "not set: it is solved for you, so read it and run it"
    check = rules.checks(chapter)[name]
    private = rules.worth(chapter)[name] - check.points
    more = f", and {private:g} {UNSEEN}" if private else ""
    return f"{check.level}, {check.minutes} minutes, {count(check.points, 'point')}{more}"
