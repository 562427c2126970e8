"""`course gradebook`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from course_lib.errors import CourseError
from course_tools.cli.options import Overwrite

if TYPE_CHECKING:
    from course_tools.term.writing import Home


class Format(StrEnum):
    canvas = "canvas"
    moodle = "moodle"
    plain = "plain"


NEXT_STEP = {
    Format.canvas: "Import it under Grades.",
    Format.moodle: "Import it under Grades, and map each column. Marks are out of 100, or of the lab's `out_of`.",
    Format.plain: "The total is in percent.",
}


def gradebook(
    grades: Annotated[
        list[Path], typer.Argument(metavar="GRADES.csv...", help="A grade book for each lab or project.")
    ],
    roster: Annotated[
        Path, typer.Option(metavar="CSV", help="The class, from Canvas, Moodle or a spreadsheet.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    written: Annotated[
        list[Path] | None,
        typer.Option(metavar="CSV", help="Marks from a page of written answers. May be repeated."),
    ] = None,
    format: Annotated[Format, typer.Option(help="Who will read it.")] = Format.plain,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Weights and the late rule.")
    ] = None,
    adjustments: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Your changes to single marks.")
    ] = None,
    total: Annotated[
        bool, typer.Option("--total", help="Give Canvas or Moodle the total too, as one more assignment.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Join the marks of a term to a roster: a row for each student, to read or to import into Canvas or Moodle."""
    from course_lib.classroom.registry import count
    from course_lib.files import refuse_to_overwrite, write_text
    from course_tools.grading.places import Places
    from course_tools.grading.spreadsheet import as_csv
    from course_tools.term import exports
    from course_tools.term.adjustments import read_adjustments
    from course_tools.term.books import read_labs
    from course_tools.term.held import find_assignment, require_titles
    from course_tools.term.lab_marks import ABSENT
    from course_tools.term.policy import TOTAL, Policy, read_policy
    from course_tools.term.roster import Roster
    from course_tools.term.totals import add_up
    from course_tools.term.writing import enter_written_marks

    inputs = [
        path for path in [*grades, roster, *(written or []), policy, adjustments] if path and path.exists()
    ]
    if out.is_dir() or Places(out).journal.exists() or (out.exists() and any(map(out.samefile, inputs))):
        raise CourseError(f"{out}: that is a folder, a grade book or another input. Choose another --out.")
    left_over = out.with_name(f"{out.stem}-unmatched.csv")
    if not overwrite:
        refuse_to_overwrite(out, left_over)

    warnings: list[str] = []
    students = Roster(roster)
    own_policy = read_policy(policy, students) if policy else Policy()
    changes = read_adjustments(adjustments, students) if adjustments else {}
    books, downloads = _sorted_out(grades, written or [], [roster, policy, adjustments, left_over])
    labs = read_labs(books, warnings)
    homes = enter_written_marks(labs, downloads, warnings)
    term = add_up(labs, students, own_policy, changes, warnings, total)
    if format is Format.plain:
        table = exports.as_plain(term)
    else:
        require_titles(students, term.columns)
        table = (exports.for_canvas if format is Format.canvas else exports.for_moodle)(term, total)
        if not total and (old := find_assignment(students, TOTAL)):
            warnings.append(
                f"{roster}: its {old.heading} is left as it is. To bring it up to date, add --total."
            )
    unmatched = exports.unmatched(term)
    if unmatched:
        warnings.append(
            f"{left_over} has the marks of {count(len(unmatched) - 1, 'submission')} that no student got. "
            "Say whose each is under [names] in --policy."
        )
    for warning in warnings:  # first, so that no change is kept without having been listed
        print(f"warning: {warning}", file=sys.stderr, flush=True)

    for home in homes:
        _hand_back(home)
    write_text(out, as_csv(table))
    if unmatched:
        write_text(left_over, as_csv(unmatched))
    else:
        left_over.unlink(missing_ok=True)
    for column in term.columns:
        absent = sum(ABSENT in mark.notes for mark in column.marks.values())
        weight = "" if column.policy.weight is None else f", weight {column.policy.weight:g}"
        print(f"{column.lab.name}: out of {column.most:g}{weight}; {absent} handed in nothing.")
    print(f"{out}: {count(len(students.students), 'student')}. {NEXT_STEP[format]}")


def _sorted_out(
    given: list[Path], written: list[Path], others: list[Path | None]
) -> tuple[list[Path], list[Path]]:
    """The grade books and the written marks. A pattern such as lab*.csv matches both, and other inputs too."""
    from course_tools.grading.places import Places
    from course_tools.term.downloads import is_download

    taken = {path.resolve() for path in [*written, *others] if path}
    taken |= {Places(path).unedited.resolve() for path in given}  # a copy of a book is no second lab
    rest = [path for path in given if path.resolve() not in taken]
    downloads = [path for path in rest if is_download(path)]
    if not (books := [path for path in rest if path not in downloads]):
        raise CourseError(f"{given[0]}: it is not a grade book. Give the CSV that `course grade` wrote too.")
    return books, list({path.resolve(): path for path in [*written, *downloads]}.values())


def _hand_back(home: "Home") -> None:
    """Keep the written marks with the lab's grade book, and put them on its pages."""
    from course_tools.grading.audit import rows_in_book
    from course_tools.grading.places import Places
    from course_tools.grading.reports import write_pages
    from course_tools.grading.written_marks import keep_marks, kept_marks

    places = Places(home.lab.path)
    changed = home.lab.writing_counts and home.marks != home.found
    if (changed or home.has_downloads) and places.journal.exists():
        with places.locked():
            if kept_marks(places.given) != home.found:
                raise CourseError(f"{places.given}: another command changed it just now. Run this again.")
            keep_marks(places.given, home.marks)
            write_pages(places, rows_in_book(places))
        print(f"{home.lab.name}: the written marks and comments are on the pages in {places.feedback}.")
