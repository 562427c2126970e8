"""`course release`."""

import shutil
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from course_lib.errors import CourseError
from course_lib.paths import PACKAGES, ROOT
from course_tools.cli.grade import RulesFile, need_references


class Format(StrEnum):
    plain = "plain"
    nbgrader = "nbgrader"
    gradescope = "gradescope"


def release(
    names: Annotated[list[str], typer.Argument(metavar="CHAPTER...", help="Such as 04 or 04_fsq.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    format: Annotated[Format, typer.Option(help="Who will mark it.")] = Format.plain,
    rules: RulesFile = None,
    closed: Annotated[
        bool,
        typer.Option("--closed", help="Leave out the solutions, rubrics, last hints and set references."),
    ] = False,
) -> None:
    """Make a lab from chapters: student notebooks, a handout of one page, and the course's wheel."""
    from course_lib.classroom.registry import count, find_chapter
    from course_tools.grading.rules import load_rules
    from course_tools.grading.scratch import scratch_faults
    from course_tools.release.for_gradescope import write_gradescope
    from course_tools.release.for_nbgrader import assignment_name, write_nbgrader
    from course_tools.release.plain import write_lab

    need_references("course release")
    chapters = sorted({find_chapter(name) for name in names})
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise CourseError(f"{out}: already exists, and is not an empty folder. Choose another --out.")
    shipped = [*PACKAGES, *(ROOT / name for name in ("assets", "notebooks", "solutions"))]
    if rules and any(rules.resolve().is_relative_to(folder) for folder in shipped):
        raise CourseError(f"{rules}: this folder goes into the students' wheel. Keep your rules elsewhere.")
    own_rules = load_rules(rules)
    points = sum(sum(own_rules.worth(chapter).values()) for chapter in chapters)
    assignment = assignment_name(out.resolve().name)

    with (
        scratch_faults(),
        tempfile.TemporaryDirectory() as scratch,
    ):  # so that a failure leaves no half of a lab
        lab = Path(scratch, "lab")
        if format == Format.nbgrader:
            write_nbgrader(lab, chapters, own_rules, assignment, closed)
            step = f"It holds the answers. In it, run `nbgrader generate_assignment {assignment}`."
            step += " Students get the wheel in student/; autograding needs the other." * closed
        elif format == Format.gradescope:
            write_gradescope(lab, chapters, own_rules, closed)
            step = f"Give students student/. Upload autograder.zip, for an autograder of {count(points, 'point')}."
        else:
            write_lab(lab, chapters, own_rules, closed=closed)
            options = "".join(f" --chapter {chapter.partition('_')[0]}" for chapter in chapters)
            options += f' --rules "{rules}"' if rules else ""
            step = f"Give students all of it. Mark their work with `course grade SUBMISSIONS{options}`."
        try:
            shutil.copytree(lab, out, dirs_exist_ok=True)
        except OSError as error:
            raise CourseError(f"{out}: cannot be written ({error}). Pick another place.") from error
    print(f"{out}: {', '.join(chapters)}, for {count(points, 'point')}.\n{step}")
    print(
        "Students' files hold no answer to these exercises, but the course's public repository still does. "
        "The wheel has the references of all other chapters."
        if closed
        else "The reference solutions are public, and the wheel holds them. --closed leaves them out."
    )
