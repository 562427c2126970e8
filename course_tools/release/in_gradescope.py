"""What the Gradescope bundle's `run_autograder` runs: mark submission/, and write results/results.json."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from course_lib.classroom.outline import Heading
from course_lib.errors import CourseError
from course_lib.files import write_text
from course_lib.paths import IN_CHECKOUT, ROOT
from course_tools.grading.collect import collect
from course_tools.grading.conditions import Conditions
from course_tools.grading.marking import mark_all
from course_tools.grading.marks import NOT_GRADED, OK, Marks, Outcome
from course_tools.grading.rules import Rules
from course_tools.grading.sandbox import why_no_sandbox
from course_tools.grading.scratch import ComputerFault
from course_tools.grading.submissions import NO_NOTEBOOK, only_chapters
from course_tools.grading.unprivileged import NOBODY
from course_tools.release.lab_file import FORMAT_VERSION, read_lab


def run(folder: Path) -> None:
    """`folder` is /autograder. What this prints, Gradescope shows to instructors alone."""
    began, lab = time.monotonic(), read_lab(folder / "source/lab.json")
    try:
        submissions = only_chapters(
            collect([folder / "submission"], lab.rules.added_questions)[0], lab.chapters
        )
    except ComputerFault:
        raise
    except CourseError:
        submissions = []
    obstacle = why_no_sandbox()
    if obstacle and os.getuid() != 0:
        raise CourseError(
            f"Answers cannot be contained, since {obstacle}. Run this as root, as Gradescope does."
        )
    if obstacle:
        _lock(folder)
    print("Answers run as the user nobody." if obstacle else "Answers run inside bubblewrap.")
    user = NOBODY if obstacle else None
    conditions = Conditions(lab.rules, sandboxed=not obstacle, user=user, closed=lab.closed, projects=False)
    rows = list(mark_all(submissions, conditions))
    for marks in rows:
        if marks.status.startswith(NOT_GRADED):  # an autograder that fails is better than a zero that stands
            raise CourseError(marks.status)
        print(f"{marks.submission}: verbatim: {' '.join(marks.verbatim) or 'none'}", *marks.notes, sep="\n  ")
    report = results(rows, lab.chapters, lab.rules) | {"execution_time": round(time.monotonic() - began)}
    write_text(folder / "results/results.json", json.dumps(report, indent=2) + "\n")


def _lock(folder: Path) -> None:
    """Leave other users only the installed software. Even the submission's metadata holds earlier, hidden results."""
    (folder / "results").mkdir(exist_ok=True)
    way_in = [folder, folder / "source", folder / "source/venv"]
    rubrics = [] if IN_CHECKOUT else [ROOT / "solutions"]
    for path in [*way_in, *folder.iterdir(), *(folder / "source").iterdir(), *rubrics]:
        if path.exists() and not path.is_symlink():
            path.chmod(path.stat().st_mode & (0o755 if path in way_in else 0o700))


def results(rows: list[Marks], chapters: list[str], rules: Rules) -> dict[str, Any]:
    """Gradescope's report: a test for each check. Of two notebooks for one chapter, the better counts."""
    remarks = [f"{marks.submission} was not marked: {marks.status}" for marks in rows if marks.status != OK]
    tests = []
    for chapter in chapters:
        own = [marks for marks in rows if marks.chapter == chapter and marks.status == OK]
        best = max(own, key=lambda marks: marks.score, default=None)
        remarks.append(f"{chapter}: marked {best.submission}." if best else f"{chapter}: {NO_NOTEBOOK}")
        headings, outcomes = rules.headings(chapter), best.outcomes if best else _missed(chapter, rules)
        tests += [_test(headings[outcome.exercise], outcome) for outcome in outcomes]
    return {
        "score": sum(test["score"] for test in tests),
        "output": "\n".join(remarks),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"format": FORMAT_VERSION},
        "tests": tests,
    }


def _missed(chapter: str, rules: Rules) -> list[Outcome]:
    return [
        Outcome(name, private, points, False, NO_NOTEBOOK)
        for name, check in rules.checks(chapter).items()
        for private, points in [
            ("", check.points),
            *((one.name, one.points) for one in rules.private_of(name)),
        ]
    ]


def _test(heading: Heading, outcome: Outcome) -> dict[str, Any]:
    return {
        "name": f"{outcome.exercise}: {outcome.private.replace('_', ' ') or heading.title}",
        "number": heading.number,
        "score": outcome.earned,
        "max_score": outcome.points,
        "status": "passed" if outcome.passed else "failed",
        "output": outcome.advice,
        "visibility": "after_published" if outcome.private else "visible",
    }


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]))
    except CourseError as error:
        sys.exit(f"error: {error}")
