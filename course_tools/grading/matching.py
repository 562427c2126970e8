"""Telling which row of a grade book is for which handed-in file, though folders move and students share names."""

from dataclasses import replace

from course_tools.grading.marks import OK, Marks
from course_tools.grading.submissions import Submission, digest


def matched(
    submissions: list[Submission], rows: list[Marks]
) -> tuple[list[tuple[Submission, Marks | None]], list[Marks]]:
    """Each submission with its row, if it has one; and the rows of files that were not given.

    A row is a file's if it has the same path, or has the same name and content and its own path was not given.
    """
    origins, pairs = {one.origin for one in submissions}, []
    by_origin = {row.origin: row for row in rows}
    others = [row for row in rows if row.origin not in origins]
    for one in submissions:
        row = by_origin.get(one.origin)
        namesakes = [other for other in others if f"/{other.submission}".endswith(f"/{one.name}")]
        if row is None and (row := next((other for other in namesakes if other.digest == digest(one)), None)):
            others = [other for other in others if other is not row]
        if row:
            one = replace(one, name=max(row.submission, one.name, key=len))
        elif any(other.submission == one.name for other in others):
            one = replace(one, name=_with_its_folder(one))
        pairs.append((one, row))
    return pairs, [row for row in others if row.status == OK or not _opens_now(row, origins)]


def _opens_now(row: Marks, origins: set[str]) -> bool:
    """Whether it is the row of a zip or a folder that could not be opened, and whose files are now there."""
    return any(origin.startswith(f"{row.origin}/") for origin in origins)


def _with_its_folder(submission: Submission) -> str:
    parts = submission.origin.split("/")[-submission.name.count("/") - 2 :]
    return f"{parts[0]}/{submission.name}"
