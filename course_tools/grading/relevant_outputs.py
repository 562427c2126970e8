"""Which of a notebook's saved outputs a written question is likeliest to be about."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from course_lib.classroom.outline import Question
from course_tools.grading.cells import Cell

MOST_OUTPUTS = 60


@dataclass(frozen=True)
class Output:
    section: str  # the heading that it stands under
    text: str  # Markdown
    bears_on: list[str]  # the questions that are likely to be about it


def outputs_for(questions: list[Question], cells: list[Cell]) -> list[Output]:
    """Every saved output. A question bears on those in its answer, and the three that share most rare words with it."""
    section, shown = "", []
    for index, cell in enumerate(cells):
        if not cell.is_code:
            section = [section, *re.findall(r"^## (.*)", cell.text, re.MULTILINE)][-1][:100]
        elif cell.saved:
            comment = "".join(after.text[:600] for after in cells[index + 1 : index + 2] if not after.is_code)
            shown.append(
                (section, cell, _words(f"{cell.text[:5000]} {cell.saved} {comment.partition('#')[0]}"))
            )
    shown = shown[-MOST_OUTPUTS:]
    spread = Counter(word for _, _, words in shown for word in words)
    bears_on: list[list[str]] = [[] for _ in shown]
    for question in questions:
        about = f"{question.text} {question.rubric}"
        wanted = _words(about)
        named = re.findall(r"\d+", " ".join(re.findall(r"sections? [\d, and]+", about)))
        scores = [
            sum(math.log(len(shown) / spread[word]) for word in words & wanted)
            + 10 * (section.partition(".")[0] in named)
            + 10 * ("table" in wanted and "|" in cell.saved)
            for section, cell, words in shown
        ]
        likeliest = sorted(range(len(shown)), key=lambda index: -scores[index])[:3]
        for index, (_, cell, _) in enumerate(shown):
            if index in likeliest or question.name in cell.answers:
                bears_on[index].append(question.name)
    return [
        Output(section, cell.saved, names) for (section, cell, _), names in zip(shown, bears_on, strict=True)
    ]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())}
