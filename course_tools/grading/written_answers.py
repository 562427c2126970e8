"""Finding what a student has written in answer to a question, wherever in the notebook they have put it."""

import re

from course_lib.classroom.notebook_file import read_plain
from course_lib.classroom.outline import WRITTEN_HEADING, Question, outline
from course_lib.paths import ROOT
from course_tools.grading.added_exercises import QUESTION_HEADING, SECTION
from course_tools.grading.cells import Cell

LONGEST_ANSWER = 20_000  # characters of a written answer that are kept
_NBGRADER_PLACEHOLDER = "YOUR ANSWER HERE"
_AFTER_AN_ANSWER = (SECTION, QUESTION_HEADING, "progress()")  # how the cells start that are never part of one


def written_answer(cells: list[Cell], question: Question, only_one: bool) -> str:
    """All that the student put between the question and the chapter's next cell, whatever its metadata."""
    prose = {index: cell.text for index, cell in enumerate(cells) if not cell.is_code}
    if question.added:
        heading = re.compile(rf"^{QUESTION_HEADING}: `{question.name}`.*$", re.MULTILINE)
        asking = [index for index, text in prose.items() if heading.search(text)]
    else:
        heading = WRITTEN_HEADING
        asking = [index for index, text in prose.items() if question.text[:60] in text]
        asking = asking or [index for index, text in prose.items() if only_one and heading.search(text)]
    parts = []
    if asking:
        parts.append(heading.split(prose[asking[0]])[-1])  # some write below the question itself
        for cell in cells[asking[0] + 1 :]:
            first = cell.text.strip().partition("\n")[0]
            next_section = cell.given and not cell.written and first.startswith("## ")
            if next_section or (
                first and (first == question.next_line or first.startswith(_AFTER_AN_ANSWER))
            ):
                break
            parts.append(f"```python\n{cell.text}\n```" if cell.is_code and cell.text.strip() else cell.text)
            cell.answers.add(question.name)
    if only_one or question.added:
        parts += [cell.text for cell in cells if cell.written == (question.name if question.added else "1")]
    for given in (question.text, question.placeholder, question.rubric, _NBGRADER_PLACEHOLDER):
        parts = [part.replace(given, "").strip() for part in parts]
    answer = "\n\n".join(dict.fromkeys(filter(None, parts)))
    return answer if len(answer) <= LONGEST_ANSWER else answer[:LONGEST_ANSWER] + " [cut short]"


def forget_reworded(cells: list[Cell], chapter: str, version: str) -> None:
    """If an upgrade has reworded the question since this notebook was set, its old words are no part of the answer."""
    for cell in cells if version else []:
        heading = WRITTEN_HEADING.search(cell.text)
        if heading and cell.given and not any(one.text[:60] in cell.text for one in outline(chapter).written):
            current = read_plain(ROOT / "notebooks" / f"{chapter}.ipynb")["metadata"]["course"]["generated"]
            below = cell.text[heading.end() :].strip().partition("\n\n")[2]
            cell.text = cell.text if version == current else f"{heading[0]}\n\n{below}"
