"""Checking a journal against its grade book, which is the home of the marks.

An entry that no row of the book agrees with is not used, whether a killed run left it or something else wrote it.
A row that no entry agrees with has been edited, or its entry has.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from course_tools.grading.grade_book import KEY, REPEAT, WRITTEN, cells_of
from course_tools.grading.journal import in_book_order, read_journal
from course_tools.grading.marks import OK, Marks
from course_tools.grading.places import Places
from course_tools.grading.spreadsheet import Row, plain, read_table

_DERIVED = {
    "feedback",
    "format",
    "seed",
    KEY,
}  # columns that hold no mark, and that a spreadsheet may respell


@dataclass(frozen=True)
class Dispute:
    """A row of the book that the journal does not vouch for."""

    place: str
    submission: str
    what: str  # the first thing that differs
    score: str  # as the book has it
    has_marks: bool
    entry: Marks | None  # the journal's newest under that name


@dataclass
class Audit:
    rows: list[Marks] = field(default_factory=list)  # on which the two agree
    disputes: list[Dispute] = field(default_factory=list)
    typed: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)  # see `grade_book.Typed`

    @property
    def known(self) -> list[Marks]:
        """The entry behind each row of the book, edited or not."""
        return in_book_order([*self.rows, *(one.entry for one in self.disputes if one.entry)])


def rows_in_book(places: Places) -> list[Marks]:
    """What a book's pages are written from."""
    return audit(places.out, read_journal(places.journal).entries).known


def audit(book: Path, entries: list[Marks]) -> Audit:
    named = defaultdict(list)
    for marks in reversed(entries):
        named[_text(marks.submission)].append(marks)
    found, used = Audit(), set()
    for row in read_table(book, [["submission", "score", "max_score"]], "a grade book"):
        free = [marks for marks in named[_text(row["submission"])] if marks.origin not in used]
        entry = min(free, key=lambda marks: len(_differences(row, marks)), default=None)
        typed = _typed(row, entry)
        differences = _differences(row, entry) if entry else ["the journal has no such row"]
        if entry:
            used.add(entry.origin)
        found.typed[(entry.origin, entry.written_key) if entry else (row["submission"], row[KEY])] = typed
        if entry and not differences:
            found.rows.append(entry)
        else:
            has_marks = bool(typed) or not (_same(row["score"], 0) or _same(row["score"], ""))
            what = differences[0]
            found.disputes.append(Dispute(row.place, row["submission"], what, row["score"], has_marks, entry))
    return found


def edited_projects(ranking: Path, rows: list[Marks]) -> list[str]:
    """What the projects' book says that `rows` do not. It is written afresh from them."""
    earned = {(_text(one.submission), one.chapter): one.model_score for one in rows}
    listed = read_table(ranking, [["submission", "score"]], "a grade book") if ranking.exists() else []
    return [
        f"{row['submission']}: its project had {row['score']} in {ranking}, and has "
        + ("no score." if earned[key] is None else f"{earned[key]}, which its model earned.")
        for row in listed
        if (key := (_text(row["submission"]), row["chapter"])) in earned
        and row["score"]
        and not _same(row["score"], str(earned[key]))
    ]


def _differences(row: Row, marks: Marks) -> list[str]:
    cells, found = {plain(column): value for column, value in cells_of(marks).items()}, []
    for column in row.headings:
        said, known = REPEAT.sub("", row[column]), cells.get(plain(column), "")
        typed = _is_written(column) and plain(column) in cells
        if plain(column) == "score" and marks.status != OK and _same(said, 0):
            continue  # as earlier releases wrote no score
        if not (plain(column) in map(plain, _DERIVED) or typed or _same(said, known)):
            spelled = known if isinstance(known, str) else f"{known:g}"
            found.append(f"its {column} is {said or 'empty'}, where the journal has {spelled or 'nothing'}")
    return found


def _typed(row: Row, marks: Marks | None) -> dict[str, str]:
    """The cells for written marks that are not as the grader wrote them."""
    if marks is None:
        given = [column for column in row.headings if _is_written(column)]
        return {
            column: row[column] for column in given if row[column].partition(" of ")[0] not in ("", "?", "0")
        }
    cells = {column: value for column, value in cells_of(marks).items() if _is_written(column)}
    return {column: row[column] for column in cells if column in row and row[column] != cells[column]}


def _is_written(column: str) -> bool:
    return column.casefold().startswith(WRITTEN)


def _same(cell: str, value: str | float) -> bool:
    """A spreadsheet may have saved 7.5 as 7,50."""
    try:
        return _text(cell) == _text(value) or float(cell.replace(",", ".")) == float(value)
    except ValueError:
        return False


def _text(value: str | float) -> str:
    return " ".join(str(value).split())
