"""A project's mark: its model's score on the test data. The model runs in the sandbox, and the scoring here."""

import math
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_lib.files import write_text
from course_lib.settings import preset
from course_systems.projects import MOST_WEIGHTS, PROJECTS, TOP_MARK, entries
from course_tools.grading.grade_book import FIRST, FORMAT_VERSION
from course_tools.grading.marks import NOT_GRADED, OK, Marks
from course_tools.grading.reading import Work
from course_tools.grading.runner import SandboxRunner, Stopped
from course_tools.grading.spreadsheet import as_csv

NEWER = "a newer version of the course wrote its weights. Upgrade the course."


def mark_project(
    work: Work, runner: SandboxRunner, programs: entries.Programs, failed: list[str]
) -> dict[str, Any]:
    """Its "figure", the "steps" that it reaches, how many are "possible", and any "problem".

    Only a figure that counts has a "merit", which is higher for a better one. A "status" says why the mark is
    not known.
    """
    from course_systems.projects.migrations import as_it_was_set
    from course_systems.projects.performing import DidNotRun
    from course_systems.projects.scoring import Mark, mark_entry, steps_for
    from course_systems.projects.task import PUBLIC, project_of

    project, test_seed = project_of(work.chapter), runner.conditions.rules.test_seed
    seed = PUBLIC if test_seed is None else PUBLIC + 1 + test_seed
    if not project.recorded():
        raise CourseError(
            f"{work.chapter} is not scored without its recordings, at full size. "
            "Run `course data fetch` while online, and grade again."
        )

    def run(inputs: bytes, trained: bool) -> bytes:
        task: dict[str, Any] = {
            "programs": programs,
            "weights": work.weights,
            "trained": trained,
            "preset": preset(),
        }
        try:
            outputs = runner.ask(work.chapter, "perform", inputs=entries.encoded(inputs), **task)
        except Stopped as stopped:
            raise DidNotRun(str(stopped)) from None
        try:
            return entries.decoded(str(outputs))
        except CourseError:
            raise DidNotRun("its output could not be read.") from None

    if status := _unread(work):
        mark = Mark(steps_for(project), problem="its weights could not be read")
    elif problem := _unfit(work, failed):
        mark = Mark(steps_for(project), problem=problem)
    else:
        entry = entries.decoded(work.weights)
        project = as_it_was_set(project, entries.header_of(entry))
        try:
            mark = mark_entry(project, entry, run, seed)
        except DidNotRun as cause:
            mark = Mark(steps_for(project), problem=f"its model did not run: {cause}".rstrip("."))

    row = {
        "measure": project.measure,
        "figure": mark.score,
        "steps": mark.reached,
        "possible": len(mark.steps),
    } | ({"status": status} if status else {})
    if mark.problem or mark.score is None:
        return row | {"problem": "".join(filter(str.isprintable, mark.problem[:300]))}
    return row | {"merit": project.better * mark.score}


def _unread(work: Work) -> str:
    """The status of weights that were handed in, or may have been, and that cannot be read."""
    if not work.weights and work.stray_weights:
        return (
            f"{NOT_GRADED}it has no weights, and {work.stray_weights} is damaged or goes with no notebook. "
            "Put a whole copy beside its notebook, under the same stem, or take it away."
        )
    if not 0 < len(work.weights) <= 4 * entries.LARGEST / 3:
        return ""
    try:
        header = entries.header_of(entries.decoded(work.weights))
    except CourseError as error:
        return f"{error}. Get a fresh copy."
    return NOT_GRADED + NEWER if header.format > entries.FORMAT_VERSION else ""


def _unfit(work: Work, failed: list[str]) -> str:
    """Why the model need not be run; nothing, if it must be."""
    if not work.weights:
        return (
            f"it has no weights. Run `hand_in`, and hand in {work.chapter}{entries.SUFFIX} with the notebook"
        )
    if len(work.weights) > 4 * entries.LARGEST / 3:
        return f"its model has over {MOST_WEIGHTS:,} weights"
    return f"the milestone {failed[0]} does not pass" if failed else ""


def write_ranking(path: Path, rows: list[Marks]) -> None:
    """A grade book of the projects' own marks, best first within each project. With no project, nothing is written."""
    if not any(marks.chapter in PROJECTS for marks in rows):
        return
    waiting = [marks for marks in rows if marks.status != OK and marks.chapter in ("", *PROJECTS)]
    rows = [marks for marks in rows if marks.project]
    rows.sort(
        key=lambda marks: (marks.chapter, marks.project["measure"], -marks.project.get("merit", -math.inf))
    )
    table: list[list[str | float]] = [
        [*FIRST, "rank", "figure", "measure", "student", "student_id", "late", "notes", "format"]
    ]
    for marks in rows:
        own, sender = marks.project, marks.sender
        problem = own.get("problem", "")
        score = "" if marks.model_score is None else marks.model_score
        figure = "" if own["figure"] is None else round(own["figure"], 4)
        table.append(
            [
                *(marks.submission, marks.chapter, score, own["possible"], marks.overall_status),
                *(_rank(own, rows), figure, own["measure"]),
                *(sender.name, sender.id, "late" * sender.late, problem, FORMAT_VERSION),
            ]
        )
    for marks in waiting:  # with no row, the term would give it 0
        sender, most = marks.sender, TOP_MARK if marks.chapter else 0
        table.append(
            [
                *(marks.submission, marks.chapter, "", most, marks.status, "", "", ""),
                *(sender.name, sender.id, "late" * sender.late, "", FORMAT_VERSION),
            ]
        )
    if rows or waiting:
        write_text(path, as_csv(table))


def _rank(own: dict[str, Any], rows: list[Marks]) -> str | int:
    if "merit" not in own:
        return ""
    peers = [marks.project for marks in rows if marks.project["measure"] == own["measure"]]
    return 1 + sum(peer.get("merit", -math.inf) > own["merit"] for peer in peers)
