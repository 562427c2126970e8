"""What a chapter sets, read from its solution: the titles, the exercises and the written questions."""

import functools
import re
from dataclasses import dataclass, field

from course_lib.classroom.notebook_file import read_plain, tags
from course_lib.paths import ROOT

HEADING = re.compile(r"^\*\*Exercise (?P<number>[\w.]+) · (?P<title>.+?)\*\*(?P<details>.*)$", re.MULTILINE)
WRITTEN_HEADING = re.compile(r"^#+ Written question.*$", re.MULTILINE)


@dataclass(frozen=True)
class Heading:
    number: str  # such as "4.2"
    title: str


@dataclass(frozen=True)
class Question:
    """A written question. All its text is Markdown."""

    text: str
    placeholder: str  # what the student's cell says at first
    rubric: str
    marks: float
    next_line: str  # the first line of the cell that follows the student's
    name: str = "1"  # its number in the chapter, or what an instructor has called their own

    @property
    def added(self) -> bool:
        return not self.name.isdigit()


@dataclass(frozen=True)
class Outline:
    title: str
    question: str  # the one that the chapter opens with
    exercises: dict[str, Heading]
    written: list[Question]
    code: list[str]  # the student's code cells, but for the exercises
    points: dict[str, float] = field(default_factory=dict)  # by exercise, as its heading says


@functools.cache
def outline(chapter: str) -> Outline:
    path = ROOT / "solutions" / f"{chapter}.ipynb"  # which a closed lab's copy of the course lacks
    cells = read_plain(path if path.exists() else ROOT / "notebooks" / path.name)["cells"]
    written: list[Question] = []
    exercises, code, heading, points, details = {}, [], Heading("", ""), {}, ""
    for index, cell in enumerate(cells):
        if "exercise" in tags(cell):
            exercises[cell["metadata"]["exercise"]] = heading
            points[cell["metadata"]["exercise"]] = sum(map(float, re.findall(r"([\d.]+) points?", details)))
        elif "written" in tags(cell):
            later = cells[index + 1 :]
            rubric = next((other["source"] for other in later if "rubric" in tags(other)), "")
            shown = [other["source"] for other in later if not {"rubric", "solution-only"} & set(tags(other))]
            worth = re.search(r"\((\d+) marks?\)", rubric)
            text = WRITTEN_HEADING.split(cells[index - 1]["source"])[-1].strip()
            next_line = shown[0].strip().partition("\n")[0] if shown else ""
            marks, number = int(worth[1]) if worth else 1, str(len(written) + 1)
            written.append(Question(text, cell["source"], rubric, marks, next_line, number))
        elif cell["cell_type"] == "code" and "solution-only" not in tags(cell):
            code.append(cell["source"])
        elif found := HEADING.search(cell["source"]):
            heading, details = Heading(found["number"], found["title"]), found["details"]
    opening = next(cell["source"] for cell in cells if cell["source"].startswith("# "))
    question = re.search(r"^\*\*(.+)\*\*$", opening, re.MULTILINE)
    return Outline(
        opening.partition("\n")[0][2:], question[1] if question else "", exercises, written, code, points
    )
