"""CSV files as spreadsheets save and open them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.files import decode, read_bytes, refuse_larger

LARGEST_TABLE = 20_000_000  # bytes
_FORMULA = r"(?=[\s\"]*[=+\-@])"
_NOTHING = {"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none", "nan"}
EMAIL = re.compile(r"[^\s@,;|]+@[^\s@,;|]+\.\w+")
# Thousands in groups of three, and then perhaps decimals after another sign: 1,000.5 or 1.000,5 or 1 000.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")


@dataclass(frozen=True)
class Row:
    place: str  # the file and the line, for messages
    cells: dict[str, str]  # by column, each named as `plain` spells it
    headings: list[str]  # as the file spells them
    guessed: bool = False  # the file's encoding

    def __getitem__(self, column: str) -> str:
        cell = self.cells.get(plain(column), "")
        if self.guessed and any(not letter.isascii() and letter not in "\xa0–—" for letter in cell):
            raise CourseError(
                f"{self.place}: the file's encoding is not UTF-8, and a wrong guess at it would garble "
                f"{cell.encode('ascii', 'replace').decode()[:40]!r}. In your spreadsheet, save it as CSV UTF-8."
            )
        return cell

    def __contains__(self, column: str) -> bool:
        return plain(column) in self.cells

    def number(self, column: str) -> float | None:
        """The cell as a number, or None if it is empty."""
        return number(self[column], f"{self.place}: its {column}")

    def require_format(self, newest: int) -> None:
        if (self.number("format") or 1) not in range(1, newest + 1):
            raise CourseError(
                f"{self.place}: it has format {self['format']}, and this course reads up to {newest}. Upgrade it."
            )


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    return _header(_text(path)[0], path, [columns], by_emails=False) is not None


def read_table(path: Path, needed: Sequence[Sequence[str]], what: str, by_emails: bool = False) -> list[Row]:
    """The rows below the header, which is the line that has every column of one of the lists in `needed`.

    With `by_emails`, the line above a column of emails will also do, whatever its language.
    """
    text, guessed = _text(path)
    if (found := _header(text, path, needed, by_emails)) is None:
        encoding = " If they are there, its encoding is the cause: save it as CSV UTF-8." * (
            guessed or "\0" in text
        )
        raise CourseError(
            f"{path}: no line has the headings of {what}, such as {', '.join(needed[0])}. Add them.{encoding}"
        )
    start, delimiter = found
    (_, header), *lines = (one for one in _lines(text, delimiter, path, strict=True) if one[0] >= start)
    columns = [plain(name) for name in header]
    if twice := [name for wanted in needed for name in wanted if columns.count(plain(name)) > 1]:
        raise CourseError(f"{path}, line {start}: two columns are called {twice[0]}. Rename one.")
    rows = []
    for line, cells in lines:
        if any(cells[len(columns) :]):
            raise CourseError(
                f"{path}, line {line}: it has more cells than the header. Put text with a {delimiter!r} in quotes."
            )
        if re.search(r"\w", "".join(cells)) and [*map(plain, cells)] != columns:  # not a blank or a rule
            pairs = [*zip(columns, [*cells, *[""] * len(columns)], strict=False)]
            rows.append(Row(f"{path}, line {line}", dict(pairs) | dict(reversed(pairs)), header, guessed))
    return rows


def number(text: str, what: str) -> float | None:
    """A number with a point or a comma for its decimals. `what` starts the message, if it is none."""
    if text.casefold() in _NOTHING:
        return None
    spelled = text.translate(str.maketrans("−－．，", "--.,"))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", spelled):
        raise CourseError(
            f"{what} is {text}, which has two readings. Write {text.replace(',', '.')} or {text.replace(',', '')}."
        )
    if (grouped := _GROUPED.fullmatch(spelled)) and not re.fullmatch(r"[+-]?\d+\.\d+", spelled):
        spelled = spelled.replace(grouped[1], "")
    spelled = spelled.replace(",", ".")
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", spelled) or not math.isfinite(
        float(spelled)
    ):
        raise CourseError(f"{what} is {text[:40]!r}, which is not a number. Correct it.")
    return float(spelled)


def plain(heading: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def as_csv(rows: Iterable[Iterable[str | float]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        # Keep a spreadsheet from taking text for a formula, even one that splits columns at semicolons.
        [
            re.sub(f"(^|;){_FORMULA}", r"\1'", cell)
            if isinstance(cell, str) and cell != "-"
            else _figure(cell)
            for cell in row
        ]
        for row in rows
    )
    # Excel needs a byte-order mark to read accents. Scripts trip over one, so plain ASCII goes without.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def _figure(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:.10g}"


def _text(path: Path) -> tuple[str, bool]:
    refuse_larger(path, LARGEST_TABLE, "Check that it is the right table.")
    if read_bytes(path).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise CourseError(f"{path}: this is a workbook or a zip. In your spreadsheet, save it as CSV UTF-8.")
    text, guessed = decode(
        path, likely=["windows-1252"]
    )  # a byte for each letter, so no delimiter is swallowed
    return unicodedata.normalize("NFC", text), guessed


def _header(
    text: str, path: Path, needed: Sequence[Sequence[str]], by_emails: bool
) -> tuple[int, str] | None:
    """Its line and its delimiter. A title such as "Name" can pass for a header, but has fewer of its words."""
    known, found = {plain(name) for columns in needed for name in columns}, []
    for delimiter in ",;\t|":
        top = _lines("\n".join(text.split("\n")[:30]), delimiter, path, strict=False)
        top = [(line, cells) for line, cells in top if re.search(r"\w", "".join(cells))]
        emails = [any(map(EMAIL.fullmatch, cells)) for _, cells in top] + [False]
        for at, (line, cells) in enumerate(top):
            words = {*map(plain, cells)}
            above_emails = by_emails and emails[at + 1] and not emails[at]
            if above_emails or any({*map(plain, columns)} <= words for columns in needed):
                found.append((-len(known & words), -len(words), line, delimiter))
    return min(found)[2:] if found else None


def _lines(text: str, delimiter: str, path: Path, strict: bool) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = []
    try:
        for cells in reader:
            lines.append(
                (reader.line_num, [re.sub(f"(^|;)'{_FORMULA}", r"\1", cell.strip()) for cell in cells])
            )
        if strict and text.count('"') % 2 and any("\n" in cell for cell in lines[-1][1]):
            raise csv.Error("a quotation mark is never closed")
    except csv.Error as error:
        if strict:
            raise CourseError(f"{path}: it cannot be read as CSV ({error}). Save it again.") from None
    return lines
