"""The lab as students get it: the notebooks, a handout of one page, and the course's wheel."""

import tempfile
from pathlib import Path

from course_lib.classroom.notebook_file import write_notebook
from course_lib.classroom.outline import outline
from course_systems.projects import PROJECTS
from course_tools.authoring.colab_cell import pin_wheel
from course_tools.authoring.package import build_wheel
from course_tools.grading.pages import write_page
from course_tools.grading.rules import Rules
from course_tools.release.closed import close_wheel
from course_tools.release.notebooks import released


def write_lab(
    folder: Path, chapters: list[str], rules: Rules, system: str = "plain", closed: bool = False
) -> Path:
    """Fill `folder` with what students may see, and return the wheel in it."""
    wheel = students_wheel(folder, chapters, rules, closed)
    for chapter in chapters:
        notebook = released(chapter, rules, chapters * closed)
        pin_wheel(notebook, wheel)
        write_notebook(folder / f"{chapter}.ipynb", notebook)
    write_handout(folder, chapters, rules, wheel.name, system, closed)
    return wheel


def students_wheel(folder: Path, chapters: list[str], rules: Rules, closed: bool) -> Path:
    if not closed:
        return build_wheel(folder)
    notebooks = {chapter: released(chapter, rules, chapters) for chapter in chapters}
    withheld = [name for chapter in chapters for name in rules.checks(chapter) if name not in rules.added]
    with tempfile.TemporaryDirectory() as scratch:
        return close_wheel(build_wheel(Path(scratch)), folder, notebooks, withheld)


def write_handout(
    folder: Path, chapters: list[str], rules: Rules, wheel: str, system: str, closed: bool = False
) -> None:
    parts = [
        {
            "chapter": chapter,
            "outline": outline(chapter),
            "checks": rules.checks(chapter),
            "headings": rules.headings(chapter),
            "questions": rules.questions(chapter),
            "worth": rules.worth(chapter),
            "points": sum(rules.worth(chapter).values()),
            "minutes": sum(check.minutes for check in rules.checks(chapter).values()),
            "written": sum(question.marks for question in rules.questions(chapter)),
            "project": chapter in PROJECTS,
            "private": any(rules.private_of(name) for name in rules.checks(chapter)),
        }
        for chapter in chapters
    ]
    title = rules.title or "Lab: Machines That Dance"
    write_page(
        folder / "handout.html",
        "handout.html",
        title=title,
        note=rules.note,
        parts=parts,
        wheel=wheel,
        system=system,
        closed=closed,
    )
