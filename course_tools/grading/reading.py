"""What a handed-in notebook holds: its chapters, its code and its written answers. No code is parsed here."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from course_lib.classroom.notebook_file import read_plain
from course_lib.classroom.outline import WRITTEN_HEADING, Question, outline
from course_lib.classroom.registry import chapters, released_exercises
from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_systems.projects import WEIGHTS
from course_tools.grading.added import QUESTION_HEADING, SECTION
from course_tools.grading.cells import Cell, Output, Pictures, outputs_for, read_cell

LONGEST_ANSWER = 20_000  # characters of a written answer that are kept
_BEGIN = re.compile(r"^[ \t]*begin\(\s*[\"'](\w+)[\"'](?:,\s*points=\{([^{}]*)\})?", re.MULTILINE)
_POINTS = re.compile(r"[\"'](\w+)[\"']: *(\d{1,9}(?:\.\d+)?)")
_NBGRADER_PLACEHOLDER = "YOUR ANSWER HERE"
_AFTER_AN_ANSWER = (SECTION, QUESTION_HEADING, "progress()")  # how the cells start that are never part of one
Added = Mapping[str, list[Question]]  # an instructor's written questions, by chapter


@dataclass(frozen=True)
class Work:
    """Its repr is what a grade book knows it by, so that leaves out the fields that no mark depends on."""

    chapter: str
    code: list[str]  # the code cells
    written: list[
        str
    ]  # an answer, perhaps empty, to each question of the chapter's, then of the instructor's
    released_points: dict[str, float] | None  # what its `begin` was told, if an instructor changed the points
    outputs: list[Output] = field(default_factory=list, repr=False)
    pictures: Pictures = field(default_factory=dict, repr=False)  # those of the answers and of the outputs
    unknown_questions: bool = field(default=False, repr=False)  # it has some that the rules lack
    newer: list[str] = field(default_factory=list, repr=False)  # exercises that its release did not have yet
    weights: str = field(default="", repr=False)  # of a project's model, as its last `hand_in` left them


def read_work(path: Path, name: str) -> Work:
    """The work in the file `path`, which its sender called `name`. Of several chapters, the first."""
    return read_works(path, name, {})[0]


def read_works(path: Path, name: str, added: Added) -> list[Work]:
    """The same for each chapter that the notebook begins."""
    notebook = read_plain(path)
    pictures: Pictures = {}
    cells = [read_cell(cell, pictures) for cell in notebook["cells"]]
    code = [cell.text for cell in cells if cell.is_code]
    begun: dict[str, tuple[int, str | None]] = {}  # each chapter's first cell, and the points it was told
    for index, cell in enumerate(cells):
        for call in _BEGIN.finditer(cell.text if cell.is_code else ""):
            for chapter in (one for one in chapters() if call[1] in (one, one.partition("_")[0])):
                begun.setdefault(chapter, (index, call[2]))
    if not begun:
        likeliest = _likeliest(code, f"{notebook['metadata'].get('course')} {name}")
        if likeliest is None:
            raise CourseError(
                f"{path}: it is not a chapter of this course. Hand in the chapter's own notebook."
            )
        begun[likeliest] = (0, None)

    weights = _weights(notebook["cells"])
    works, starts = [], [0, *(start for start, _ in list(begun.values())[1:]), len(cells)]
    for number, (chapter, (_, told)) in enumerate(begun.items()):
        own = cells[starts[number] : starts[number + 1]]
        points = (
            None if told is None else {exercise: float(worth) for exercise, worth in _POINTS.findall(told)}
        )
        given, more = outline(chapter).written, added.get(chapter, [])
        _forget_reworded(own, chapter, notebook["metadata"].get("course"))
        written = [
            # Its own part comes first. A student who joins two notebooks may move the question out of that.
            _answer(own, question, len(given) == 1) or _answer(cells, question, False)
            for question in given + more
        ]
        unknown = sum(cell.text.startswith(QUESTION_HEADING) for cell in own) > len(more)
        newer = _newer_exercises(chapter, notebook["metadata"].get("course"))
        works.append(
            Work(
                chapter,
                code,
                written,
                points,
                outputs_for(given + more, own),
                pictures,
                unknown,
                newer,
                weights,
            )
        )
    return works


def _weights(cells: list[dict]) -> str:
    found = ""
    for cell in cells:
        with contextlib.suppress(AttributeError, TypeError):  # damaged outputs hold none
            for output in cell.get("outputs", []):
                found = "".join(output.get("data", {}).get(WEIGHTS, "")) or found
    return found


def _version(made: object) -> str:
    """The digest of the student's notebook that this one was made from, given its course metadata."""
    return str(made.get("released_from") or made.get("generated") or "") if isinstance(made, dict) else ""


def _solution_version(made: object) -> str:
    """The digest of a solution's code, for one who has worked in a copy of the solution."""
    stamp = made.get("stamp") if isinstance(made, dict) else None
    return str(stamp.get("code")) if isinstance(stamp, dict) else ""


def _newer_exercises(chapter: str, made: object) -> list[str]:
    had = released_exercises().get(_version(made) or _solution_version(made), [])
    now = outline(chapter).exercises
    return [name for name in now if name not in had] if now.keys() & had else []


def _forget_reworded(cells: list[Cell], chapter: str, made: object) -> None:
    """If an upgrade has reworded the question since this notebook was set, its old words are no part of the answer."""
    version = _version(made)
    for cell in cells if version else []:
        heading = WRITTEN_HEADING.search(cell.text)
        if heading and cell.given and not any(one.text[:60] in cell.text for one in outline(chapter).written):
            current = read_plain(ROOT / "notebooks" / f"{chapter}.ipynb")["metadata"]["course"]["generated"]
            below = cell.text[heading.end() :].strip().partition("\n\n")[2]
            cell.text = cell.text if version == current else f"{heading[0]}\n\n{below}"


def _likeliest(code: list[str], labels: str) -> str | None:
    """The chapter whose exercises it defines most of; or else that it is labelled as."""
    defined = set(re.findall(r"^def (\w+)", "\n".join(code), re.MULTILINE))
    likeliest = max(
        chapters(), key=lambda name: (len(defined & outline(name).exercises.keys()), name in labels)
    )
    return likeliest if defined & outline(likeliest).exercises.keys() or likeliest in labels else None


def _answer(cells: list[Cell], question: Question, only_one: bool) -> str:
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
