"""The page on which written answers are marked, question by question."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from course_lib.classroom.outline import Question, outline
from course_tools.grading.marks import Marks
from course_tools.grading.pages import write_page
from course_tools.grading.written_marks import FORMAT_VERSION, WrittenMark, mark_of


def write_marking_page(
    path: Path,
    students: Iterable[list[Marks]],
    given: Sequence[WrittenMark] = (),
    pictures: Path | None = None,
) -> None:
    """`students` has each student's rows."""
    questions: dict[tuple[str, str], dict[str, Any]] = {}
    any_late = False
    for own in students:
        for marks in sorted(own, key=lambda marks: marks.sender.late):
            any_late |= marks.sender.late
            for question, text in marks.answers:
                first = {"title": outline(marks.chapter).title, "question": question, "answers": []}
                questions.setdefault((marks.chapter, question.name), first)["answers"].append(
                    {
                        "marks": marks,
                        "text": text,
                        "attempts": sum(other.chapter == marks.chapter for other in own),
                        "given": mark_of(
                            given, marks.submission, marks.chapter, marks.written_key, question.name
                        ),
                        "key": _key(marks, question, text),
                    }
                )
    write_page(
        path,
        "written.html",
        questions=[questions[key] for key in sorted(questions, key=lambda key: key[0])],
        download=f"{path.stem}.csv",
        format_version=FORMAT_VERSION,
        any_late=any_late,
        locate=lambda name: quote(f"{pictures.name}/{name}") if pictures else "",
    )


def _key(marks: Marks, question: Question, text: str) -> str:
    """What the browser keeps a mark under: it lasts through a regrade, but not through a changed answer."""
    parts = (marks.submission, marks.chapter, text, *([question.name] if question.name != "1" else []))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
