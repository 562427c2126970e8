"""Each student's feedback page, and the one call that writes all the pages of a batch."""

import base64
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from course_lib.classroom.outline import outline
from course_lib.files import read_bytes
from course_tools.grading.class_report import write_class_report
from course_tools.grading.marking_page import write_marking_page
from course_tools.grading.marks import Marks
from course_tools.grading.pages import write_page
from course_tools.grading.places import Places
from course_tools.grading.written_marks import WrittenMark, kept_marks, mark_of

_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")  # no file on Windows may be called so


def page_names(rows: list[Marks]) -> list[str]:
    """Each row's feedback file. Rows share one only if they are of one file, or an export says of one student."""
    names: dict[object, str] = {}
    taken: set[str] = set()
    owners = [marks.owner for marks in rows]
    for owner, marks in zip(owners, rows, strict=True):
        if owner not in names:
            stem = "".join(map(_for_a_file_name, marks.who.replace("/", " - ")))
            stem = stem.encode()[-150:].decode(errors="ignore").strip(" .-") or "feedback"
            stem = f"_{stem}" if _RESERVED.match(stem) else stem
            choices = (stem if number == 1 else f"{stem} ({number})" for number in range(1, len(rows) + 2))
            names[owner] = next(choice for choice in choices if choice.casefold() not in taken)
            taken.add(names[owner].casefold())
    return [f"{names[owner]}.html" for owner in owners]


def write_pages(places: Places, rows: list[Marks]) -> None:
    """Every page, with the written marks that have been given so far."""
    given = kept_marks(places.given)
    write_feedback(places.feedback, rows, given, places.pictures)
    if places.written.exists() or any(marks.written for marks in rows):
        write_marking_page(places.written, _by_page(rows).values(), given, places.pictures)
    write_class_report(places.report, rows)


def write_own_feedback(places: Places, rows: list[Marks], new: Marks) -> None:
    """The one page that the row `new` is on."""
    for name, own in _by_page(rows).items():
        if any(marks is new for marks in own):
            _write_feedback_page(places.feedback / name, own, kept_marks(places.given), places.pictures)


def write_feedback(
    folder: Path, rows: list[Marks], given: Sequence[WrittenMark] = (), pictures: Path | None = None
) -> None:
    pages = _by_page(rows)
    for name, own in pages.items():
        _write_feedback_page(folder / name, own, given, pictures)
    for old in folder.glob("*.html"):  # an earlier run's page must not be handed back with these
        stale = old.name not in pages and b'content="course grade"' in old.read_bytes()[:400]
        if stale and not any(old.samefile(folder / name) for name in pages):  # some disks ignore case
            old.unlink()


def _by_page(rows: list[Marks]) -> dict[str, list[Marks]]:
    pages: dict[str, list[Marks]] = {}
    for name, marks in zip(page_names(rows), rows, strict=True):
        pages.setdefault(name, []).append(marks)
    return pages


def _write_feedback_page(
    path: Path, own: list[Marks], given: Sequence[WrittenMark], pictures: Path | None
) -> None:
    def embedded(name: str) -> str:  # the page travels alone
        if pictures is None or not (pictures / name).exists():
            return ""
        return f"data:image/{name.partition('.')[2]};base64,{base64.b64encode(read_bytes(pictures / name)).decode()}"

    write_page(
        path,
        "feedback.html",
        who=own[0].who,
        rows=own,
        outline=outline,
        mark_of=lambda marks, question: mark_of(
            given, marks.submission, marks.chapter, marks.written_key, question.name
        ),
        locate=embedded,
    )


def _for_a_file_name(letter: str) -> str:
    return letter if letter in "_ .(),'-" or unicodedata.category(letter)[0] in "LMN" else "_"
