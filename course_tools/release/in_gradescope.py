"""What the Gradescope bundle's `run_autograder` runs: mark submission/, and write results/results.json."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from course_lib.classroom.outline import Heading
from course_lib.errors import CourseError
from course_lib.files import read_text, write_text
from course_tools.grading.collect import NO_NOTEBOOK, collect
from course_tools.grading.marking import mark_all, only_chapters
from course_tools.grading.marks import NOT_GRADED, OK, Marks, Outcome
from course_tools.grading.rules import Rules, load_rules
from course_tools.grading.runner import Conditions
from course_tools.grading.sandbox import why_no_sandbox
from course_tools.release.for_gradescope import FORMAT_VERSION


def run(folder: Path) -> None:
    """`folder` is /autograder. What this prints, Gradescope shows to instructors alone."""
    began = time.monotonic()
    lab, rules_file = json.loads(read_text(folder / "source/lab.json")), folder / "source/rules.py"
    if lab["format"] != FORMAT_VERSION:
        raise CourseError(f"{folder}/source/lab.json: another version wrote it. Run `course release` again.")
    rules = load_rules(rules_file if rules_file.exists() else None)
    try:
        submissions = only_chapters(
            collect([folder / "submission"], rules.added_questions)[0], lab["chapters"]
        )
    except CourseError:
        submissions = []
    obstacle = why_no_sandbox()
    print(f"No sandbox but the container: {obstacle}." if obstacle else "Running inside bubblewrap.")
    rows = list(mark_all(submissions, Conditions(rules, sandboxed=not obstacle)))
    for marks in rows:
        if marks.status.startswith(NOT_GRADED):  # an autograder that fails is better than a zero that stands
            raise CourseError(marks.status)
        print(f"{marks.submission}: verbatim: {' '.join(marks.verbatim) or 'none'}", *marks.notes, sep="\n  ")
    report = results(rows, lab["chapters"], rules) | {"execution_time": round(time.monotonic() - began)}
    write_text(folder / "results/results.json", json.dumps(report, indent=2) + "\n")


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
        "extra_data": {"format": FORMAT_VERSION, "seed": rules.seed},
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
