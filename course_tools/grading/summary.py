"""What `course grade` prints: a line for each submission, and at the end where things are and what went wrong."""

from collections import Counter

from course_lib.classroom.registry import count
from course_lib.errors import CourseError, warn
from course_tools.grading.batch import ADJUST, Batch
from course_tools.grading.marking import OTHER_QUESTIONS
from course_tools.grading.marks import NOT_GRADED, OK, Marks
from course_tools.grading.scoring import OTHER_RULES


def line_for(marks: Marks) -> str:
    result = f"{marks.score:g}/{marks.max_score:g}" if marks.status == OK else marks.status
    notes = marks.notes + [f"its model has no score: {_cause(marks)}"] * ("status" in marks.project)
    return f"{marks.submission}: {result}" + "".join(f"\n    {note}" for note in notes)


def sum_up(batch: Batch) -> None:
    """Raises a CourseError if a mark that was asked for is not in the book."""
    places, marked = batch.places, [marks for marks in batch.rows if marks.status == OK]
    print(
        f"\n{count(len(batch.rows), 'submission')}, of which {len(batch.rows) - len(marked)} could not be marked."
    )
    for chapter, most in sorted({(marks.chapter, marks.max_score) for marks in marked}):
        _describe([marks for marks in marked if (marks.chapter, marks.max_score) == (chapter, most)])
    files = {
        "Grade book": places.out,
        "Feedback": places.feedback,
        "Class report": places.report,
        "Projects, scored and ranked": places.projects,
        "Written answers": places.written,
        "The marks as they were before": batch.book.copy,
    }
    print("\n".join(f"{what}: {path}" for what, path in files.items() if path and path.exists()), flush=True)

    for marks in batch.spared:
        warn(f"{marks.submission} keeps its earlier marks, since {_cause(marks)}")
    spared = {marks.origin for marks in batch.spared}
    if kept := ", ".join(marks.submission for marks in batch.not_regraded if marks.origin not in spared):
        warn(f"--overwrite has not marked these files again, so each keeps its earlier marks: {kept}")
    if others := sum(not {OTHER_RULES, OTHER_QUESTIONS}.isdisjoint(marks.notes) for marks in marked):
        warn(
            f"{count(others, 'notebook')} came from a release with other points or questions than your --rules."
        )
    if batch.book.edited:
        raise CourseError(
            f"{places.out}: it was edited during this run, and is left as you saved it. "
            f"This run's marks are in {places.unedited}. {ADJUST}"
        )
    if failed := [one for one in [*batch.rows, *batch.spared] if one.overall_status.startswith(NOT_GRADED)]:
        causes = {_cause(marks): marks.submission for marks in reversed(failed)}
        listed = "".join(f"\n{name}: {cause}" for cause, name in causes.items())
        raise CourseError(
            f"{count(len(failed), 'submission')} got no score.{listed}\n"
            "Then run this again with --resume, or with --overwrite if you change the options."
        )


def _cause(marks: Marks) -> str:
    return marks.overall_status.removeprefix(NOT_GRADED)


def _describe(rows: list[Marks]) -> None:
    mean = sum(marks.score for marks in rows) / len(rows)
    print(f"{rows[0].chapter}: {len(rows)} marked, with a mean of {mean:.1f} of {rows[0].max_score:g}.")
    passes = Counter(
        one.exercise for marks in rows for one in marks.outcomes if one.passed and not one.private
    )
    if len(rows) > 1 and rows[0].points:
        print("    Passed: " + ", ".join(f"{name} {passes[name]}" for name in rows[0].points))
