"""One run of `course grade`: which rows are still to mark, and how their marks get into the grade book.

A row gives way only to a marked successor. Before the book shows any change, the old book is copied and the change
is listed. New work goes into the book row by row, and a regrade all at once, when it is complete. The journal is
written before the book, so a run may be killed at any moment.
"""

import contextlib
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_lib.files import read_bytes, replacing
from course_tools.grading import reports
from course_tools.grading.audit import Audit, audit, edited_projects
from course_tools.grading.book_file import BookFile
from course_tools.grading.changes import SETTINGS, change
from course_tools.grading.conditions import Conditions
from course_tools.grading.journal import (
    CLOSED,
    REGRADES,
    VERSION,
    Journal,
    NewerJournal,
    append_to_journal,
    fingerprint,
    in_book_order,
    read_journal,
    write_journal,
)
from course_tools.grading.marking import mark_all
from course_tools.grading.marks import EARLIER_RELEASE, NOT_GRADED, OK, Marks
from course_tools.grading.matching import matched
from course_tools.grading.places import Places
from course_tools.grading.projects import write_ranking
from course_tools.grading.submissions import Submission, digest
from course_tools.grading.written_marks import kept_marks

ADJUST = "Changes to marks are safe in the adjustments file of `course gradebook`."


class Batch:
    """grades.csv, and the files of `Places` beside it. Hold `places.locked()` around its use."""

    def __init__(self, out: Path, conditions: Conditions, overwrite: bool = False) -> None:
        self.out, self.conditions, self.places = out, conditions, Places(out)
        self.settings = _settings_of(conditions)
        begun = out.exists() or self.places.journal.exists()
        self.regrading = (overwrite and begun) or self.places.regrade.exists()  # until the book is replaced
        self.spared: list[Marks] = []  # results that would have put no mark in the place of a mark
        self.book = BookFile(self.places)
        self._audit = self._open()
        self.rows = self._audit.known
        self._entries = list(self.rows)  # the journal's: these, and whatever is to take their places

    def still_to_mark(self, submissions: list[Submission]) -> list[Submission]:
        """Those that are new, have changed, have no score, or have not been marked since the last --overwrite."""
        self.settings[CLOSED] |= any(one.work and one.work.closed for one in submissions)
        pairs, self.rows = matched(submissions, self.rows, self.regrading)
        remaining = []
        for one, old in pairs:
            unchanged = old is not None and old.digest == digest(one)
            if not old or not unchanged or self._is_stale(old) or old.overall_status.startswith(NOT_GRADED):
                remaining.append(one)
            if old:
                sender = one.sender if one.sender.known else old.sender
                row = replace(old, submission=one.name, origin=one.origin, sender=sender)
                if one.work and old.written and unchanged:
                    row.outputs = one.work.outputs  # which the journal's first format lacks
                    self._keep_pictures(one, row)
                self._audit.typed[row.origin, row.written_key] = self._typed_for(old)
                self._entries += [row] if row != old else []
                self.rows.append(row)
                self.regrading |= self._is_stale(old) and old.status == OK and one.work is not None
        self.rows = in_book_order(self.rows)
        self._require_successors({one.name for one in remaining if one.work})
        return remaining

    def mark(self, submissions: list[Submission], jobs: int) -> Generator[Marks, None, None]:
        """Mark `submissions`, and write the book and every page."""
        by_origin = {one.origin: one for one in submissions}
        conditions = replace(self.conditions, set_before=self._set_before(), closed=self.settings[CLOSED])
        if self.regrading or self.book.changes:
            self.book.copy_the_old()
        write_journal(self.places.journal, Journal(self.settings, self._entries))
        self.places.regrade.unlink(missing_ok=True)
        try:
            with contextlib.closing(mark_all(submissions, conditions, jobs)) as finished:
                for marks in finished:
                    self._keep_pictures(by_origin[marks.origin], marks)
                    self._take(replace(marks, settings=self.settings))
                    yield marks
            fresh = [row for row in self.rows if row.status == OK and not self._is_stale(row)]
            self._require_successors({row.submission for row in fresh})
            self.regrading = False
        finally:
            if not self.regrading:
                self._finish()

    @property
    def not_regraded(self) -> list[Marks]:
        """The rows that still have the marks that they had before the last --overwrite."""
        return [row for row in self.rows if row.status == OK and self._is_stale(row)]

    def _open(self) -> Audit:
        """Take up what an earlier run has left, as far as its book and its journal agree."""
        journal = Journal(self.settings, [])
        if self.out.exists() or self.places.journal.exists():
            try:
                journal = read_journal(self.places.journal)
            except CourseError as error:
                if isinstance(error, NewerJournal) or not self.regrading:
                    raise
        for key, name in SETTINGS.items() if not self.regrading else []:
            if key != VERSION and journal.settings.get(key) != self.settings[key]:
                raise CourseError(
                    f"{self.places.journal}: its rows were marked with another {name}. "
                    "Repeat that run's options, or mark everything again with --overwrite."
                )
        self.settings |= {
            REGRADES: journal.settings[REGRADES] + self.regrading,
            CLOSED: journal.settings[CLOSED],
        }
        if not self.out.exists():  # nothing vouches for the journal, so all that is given is marked again
            self.settings[REGRADES] += bool(journal.entries)
            return Audit(journal.rows)
        try:
            found = audit(self.out, journal.entries)
            self.book.changes += edited_projects(self.places.projects, found.rows)
        except CourseError as error:
            if not self.regrading:
                raise
            self.book.changes.append(f"{self.out} is replaced, since it cannot be read: {error}")
            return Audit(journal.rows)
        for one in found.disputes:
            if not self.regrading:
                raise CourseError(
                    f"{one.place}: {one.submission}: {one.what}. One of the two has been edited, and nothing "
                    f"is changed. Undo the edit, or mark again with --overwrite. {ADJUST}"
                )
            score = one.score or "no score"
            self.book.changes.append(f"{one.submission}: {one.what}. That row, with {score}, is replaced.")
        known = found.known
        if unused := ", ".join(row.submission for row in journal.rows if row not in known):
            self.book.changes.append(
                f"The book does not have the journal's marks for {unused}, so they do not count."
            )
        return found

    def _require_successors(self, marked: set[str]) -> None:
        """Stop if a row that has marks, and that only the book knows, would go with none in its place."""
        for one in self._audit.disputes:
            if one.has_marks and not any(f"/{name}".endswith(f"/{one.submission}") for name in marked):
                raise CourseError(
                    f"{one.place}: {one.submission}: {one.what}. It cannot be marked again from the paths given, "
                    f"so nothing is changed. Give its notebook too, or delete the row. {ADJUST}"
                )

    def _is_stale(self, row: Marks) -> bool:
        return row.settings.get(REGRADES, 0) < self.settings[REGRADES]

    def _typed_for(self, row: Marks) -> dict[str, str]:
        return self._audit.typed.get((row.origin, row.written_key), {})

    def _set_before(self) -> dict[str, dict[str, float]]:
        """Late work is marked out of the same exercises as the rest, even if an upgrade has added some."""
        rows = [row for row in self.rows if row.outcomes and not self._is_stale(row)]
        rows = [row for row in rows if not any(note.startswith(EARLIER_RELEASE) for note in row.notes)]
        return {
            row.chapter: {one.exercise: one.points for one in row.outcomes if not one.private}
            for row in sorted(rows, key=lambda row: -len(row.points))
        }

    def _take(self, marks: Marks) -> None:
        old = next((old for old in self.rows if old.origin == marks.origin), None)
        if old and _has_less(marks, old):
            self.spared.append(marks)
            return
        if old:
            self.book.changes += filter(None, [change(old, marks), self._written_marks_lost(old, marks)])
        self._entries.append(marks)
        self.rows = in_book_order([*(row for row in self.rows if row is not old), marks])
        if not self.regrading:
            append_to_journal(self.places.journal, marks)
            if old and old.status == OK:
                self.book.copy_the_old()
            reports.write_own_feedback(self.places, self.rows, marks)
            with contextlib.suppress(CourseError):  # Excel on Windows locks a file that it has open
                self.book.write(self.rows, self._audit.typed)

    def _written_marks_lost(self, old: Marks, new: Marks) -> str:
        if old.written_key == new.written_key:
            return ""
        row = (old.submission, old.chapter, old.written_key)
        given = [f"{one.marks:g}" for one in kept_marks(self.places.given) if one.is_for(*row) and one.marks]
        lost = ", ".join([*self._typed_for(old).values()] or given)
        cause = "since the written answers have changed. Mark them again."
        return lost and f"{new.submission}: its written mark of {lost} no longer counts, {cause}"

    def _finish(self) -> None:
        write_journal(self.places.journal, Journal(self.settings, self._entries))
        self.book.write(self.rows, self._audit.typed)
        write_ranking(self.places.projects, self.rows)
        reports.write_pages(self.places, self.rows)
        if not self.book.edited:
            write_journal(self.places.journal, Journal(self.settings, self.rows))

    def _keep_pictures(self, submission: Submission, marks: Marks) -> None:
        shown = " ".join([*marks.written, *(output.text for output in marks.outputs)])
        for name, content in submission.work.pictures.items() if submission.work else []:
            if name in shown and not (self.places.pictures / name).exists():
                with replacing(self.places.pictures / name) as scratch:
                    scratch.write_bytes(content)


def _has_less(new: Marks, old: Marks) -> bool:
    """Whether `new` would put no mark in the place of a mark, for the code or for a project's model."""
    if new.status != OK:
        return old.status == OK
    return new.overall_status != OK and bool(old.model_score)


def _settings_of(conditions: Conditions) -> dict[str, Any]:
    checks = sorted(Path(__file__).parent.with_name("checks").glob("*.py"))
    return {
        VERSION: fingerprint(b"".join(map(read_bytes, checks))),
        "seed": conditions.rules.seed,
        "rules": fingerprint(conditions.rules.source.encode()),
        "timeout": conditions.limits.seconds,
        "memory": conditions.limits.megabytes,
        REGRADES: 0,
        CLOSED: False,
    }
