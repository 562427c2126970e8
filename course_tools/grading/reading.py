"""What a handed-in notebook holds: its chapters, its code and its written answers. No code is parsed here."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from course_lib.classroom.notebook_file import read_plain
from course_lib.classroom.outline import Question, outline
from course_lib.classroom.registry import chapters, released_exercises
from course_lib.errors import CourseError
from course_systems.projects import WEIGHTS
from course_tools.grading.added_exercises import NOT_MARKED, QUESTION_HEADING, SECTION, UNSEEN
from course_tools.grading.cells import Pictures, read_cell
from course_tools.grading.relevant_outputs import Output, outputs_for
from course_tools.grading.written_answers import forget_reworded, written_answer

_BEGIN = re.compile(r"^[ \t]*begin\(\s*[\"'](\w+)[\"'](?:,\s*points=\{([^{}]*)\})?", re.MULTILINE)
_POINTS = re.compile(r"[\"'](\w+)[\"']: *(\d{1,9}(?:\.\d+)?)")
Added = Mapping[str, list[Question]]  # an instructor's written questions, by chapter


@dataclass(frozen=True)
class Work:
    """Its repr is what a grade book knows it by, so that leaves out the fields that no mark depends on."""

    chapter: str
    code: list[str]  # the code cells
    written: list[str]  # an answer, perhaps empty, to the chapter's questions and then the instructor's
    released_points: dict[str, float] | None  # what its `begin` was told, if an instructor changed the points
    outputs: list[Output] = field(default_factory=list, repr=False)
    pictures: Pictures = field(default_factory=dict, repr=False)  # those of the answers and of the outputs
    unknown_questions: bool = field(default=False, repr=False)  # it has some that the rules lack
    newer: list[str] = field(default_factory=list, repr=False)  # exercises that its release did not have yet
    weights: str = field(default="", repr=False)  # of a project's model, as its last `hand_in` left them
    under_rules: bool = field(default=False, repr=False)  # it shows that it was released with a rules file
    closed: bool = field(default=False, repr=False)  # its code or its metadata say that its lab was
    stray_weights: str = field(default="", repr=False)  # the name of a file for its project that is nobody's

    def checks(self, exercise: str) -> bool:
        """Whether it has that exercise's check."""
        return any(re.search(rf"^check\([\"']{exercise}[\"']", cell, re.MULTILINE) for cell in self.code)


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

    weights, made = _weights(notebook["cells"]), notebook["metadata"].get("course")
    closed = any("closed_lab(" in cell for cell in code) or (isinstance(made, dict) and "closed" in made)
    works, starts = [], [0, *(start for start, _ in list(begun.values())[1:]), len(cells)]
    for number, (chapter, (_, told)) in enumerate(begun.items()):
        own = cells[starts[number] : starts[number + 1]]
        points = (
            None if told is None else {exercise: float(worth) for exercise, worth in _POINTS.findall(told)}
        )
        given, more = outline(chapter).written, added.get(chapter, [])
        forget_reworded(own, chapter, _version(made))
        written = [
            # Its own part comes first. A student who joins two notebooks may move the question out of that.
            written_answer(own, question, len(given) == 1) or written_answer(cells, question, False)
            for question in given + more
        ]
        prose = "\n".join(cell.text for cell in own if not cell.is_code)
        work = Work(
            chapter,
            code,
            written,
            points,
            outputs_for(given + more, own),
            pictures,
            unknown_questions=sum(cell.text.startswith(QUESTION_HEADING) for cell in own) > len(more),
            weights=weights,
            closed=closed,
            under_rules=points is not None or any(sign in prose for sign in (SECTION, NOT_MARKED, UNSEEN)),
        )
        newer = _newer_exercises(chapter, made)
        works.append(replace(work, newer=[name for name in newer if not work.checks(name)]))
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


def _likeliest(code: list[str], labels: str) -> str | None:
    """The chapter whose exercises it defines most of; or else that it is labelled as."""
    defined = set(re.findall(r"^def (\w+)", "\n".join(code), re.MULTILINE))
    likeliest = max(
        chapters(), key=lambda name: (len(defined & outline(name).exercises.keys()), name in labels)
    )
    return likeliest if defined & outline(likeliest).exercises.keys() or likeliest in labels else None
