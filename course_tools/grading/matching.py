"""Telling which row of a grade book is for which handed-in file, though folders move and students share names."""

import os
import re
from dataclasses import replace
from pathlib import Path

from course_tools.grading.marks import OK, Marks
from course_tools.grading.submissions import Submission, digest


def matched(
    submissions: list[Submission], rows: list[Marks], regrading: bool
) -> tuple[list[tuple[Submission, Marks | None]], list[Marks]]:
    """Each submission with its row, if it has one; and the rows of files that were not given."""
    origins, pairs = {one.origin for one in submissions}, []
    by_origin = {row.origin: row for row in rows}
    others = [row for row in rows if row.origin not in origins]
    for one in submissions:
        row = by_origin.get(one.origin)
        if row is None and (row := next((old for old in others if _has_moved(old, one, regrading)), None)):
            others = [other for other in others if other is not row]
        if row:
            one = replace(one, name=max(row.submission, one.name, key=len))
        elif any(other.submission == one.name for other in others):
            one = replace(one, name=_with_its_folder(one))
        pairs.append((one, row))
    return pairs, [row for row in others if row.status == OK or not _opens_now(row, origins)]


def _has_moved(row: Marks, one: Submission, regrading: bool) -> bool:
    """Whether `row` is for this file, which was elsewhere then. Other rules or an upgrade can change a digest."""
    shorter, longer = sorted([row.submission, one.name], key=len)
    if not f"/{longer}".endswith(f"/{shorter}") or (row.sender.known and row.sender.id != one.sender.id):
        return False
    if row.digest == digest(one):
        return True
    then = Path(re.sub(r"#\d+$", "", row.origin))
    is_gone = not any(map(os.path.isfile, [then, *then.parents]))  # a parent that is a file is a zip
    same_chapter = one.work is None or one.work.chapter == row.chapter
    return regrading and same_chapter and row.submission == one.name and (row.sender.known or is_gone)


def _opens_now(row: Marks, origins: set[str]) -> bool:
    """Whether it is the row of a zip or a folder that could not be opened, and whose files are now there."""
    return any(origin.startswith(f"{row.origin}/") for origin in origins)


def _with_its_folder(submission: Submission) -> str:
    parts = submission.origin.split("/")[-submission.name.count("/") - 2 :]
    return f"{parts[0]}/{submission.name}"
