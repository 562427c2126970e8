"""What one handed-in file holds, through any zips. No path inside a zip is ever written to."""

import contextlib
import io
import os
import tempfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from course_lib.errors import CourseError
from course_systems.projects import entries
from course_tools.grading.gradescope_export import METADATA
from course_tools.grading.marks import NOT_GRADED
from course_tools.grading.reading import Added, read_works
from course_tools.grading.scratch import ComputerFault, scratch_faults
from course_tools.grading.senders import sender_of
from course_tools.grading.submissions import NO_NOTEBOOK, Submission

LARGEST_NOTEBOOK = 200 * 2**20  # bytes. Saved viewers and audio make notebooks large.
DEEPEST = 4  # zips within zips
_KEPT = {
    entries.SUFFIX: entries.LARGEST,
    METADATA: LARGEST_NOTEBOOK,
}  # other files that count, and their most bytes
_CLUTTER = {"__MACOSX", "__pycache__", "site-packages"}


@dataclass
class _Allowance:
    """What a zip within a zip may still unpack to, together with any zips within it."""

    size: int = 2 * 2**30
    files: int = 500


def look_at(
    file: Path,
    name: str,
    origin: str,
    added: Added,
    named: bool = False,
    depth: int = 0,
    allowance: _Allowance | None = None,
) -> list[Submission]:
    """What one file holds. One that was `named` on the command line is a submission, whatever it is."""
    try:
        if file.is_dir():
            raise CourseError(NOT_GRADED + "this folder cannot be opened. Check its permissions.")
        if not os.path.exists(file):
            raise CourseError(NOT_GRADED + "it is a link to something that is not there. Mend the link.")
        if most := _most_kept(name):
            return [
                Submission(name, origin, content=file.read_bytes() if file.stat().st_size <= most else b"")
            ]
        if name.lower().endswith(".zip"):
            allowance = allowance or (_Allowance() if depth else None)
            inside = list(_unpack(file, name, origin, added, depth, allowance))
            counts = any(
                one.work or one.problem or one.content or sender_of(one.name).export.startswith(name)
                for one in inside
            )
            return inside if counts else [Submission(name, origin, problem=NO_NOTEBOOK)]
        if not named and not _is_wanted(name, lambda: file.open("rb")):
            return [Submission(name, origin)]
        _require_size(file.stat().st_size, LARGEST_NOTEBOOK)
        return [Submission(name, origin, work) for work in read_works(file, name, added)]
    except ComputerFault:
        raise
    except (CourseError, OSError) as error:
        if isinstance(cause := error.__cause__ or error, OSError):  # which is no fault of the student's
            problem = f"{NOT_GRADED}it cannot be read ({cause.strerror}). Check the file."
        else:
            problem = str(error).removeprefix(f"{file}: ")
        return [Submission(name, origin, problem=problem)]


def _unpack(
    file: Path, name: str, origin: str, added: Added, depth: int, allowance: _Allowance | None
) -> Iterator[Submission]:
    if depth >= DEEPEST:
        raise CourseError(f"it lies within {depth} other zips. Unpack it, and grade what is inside.")
    file.open("rb").close()  # a zip that may not be read is not a damaged one
    with _zip_faults():
        archive = zipfile.ZipFile(file)
    with archive, scratch_faults(), tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "member")
        for member in sorted(archive.infolist(), key=_member_name):
            path = _member_name(member)
            if path.endswith("/") or is_clutter(path):
                continue
            inner = Submission(f"{name}/{path}", f"{origin}/{path}")
            try:
                wanted = _extract(archive, member, path, scratch, allowance)
            except CourseError as error:
                yield replace(inner, problem=str(error))
            else:
                yield from (
                    look_at(scratch, inner.name, inner.origin, added, True, depth + 1, allowance)
                    if wanted
                    else [inner]
                )
            if allowance and min(allowance.size, allowance.files) < 0:
                return


def _extract(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str, scratch: Path, allowance: _Allowance | None
) -> bool:
    """Copy a member to `scratch`, if it is of a kind that counts."""
    if member.file_size >= _most_kept(path) and not _is_wanted(path, lambda: archive.open(member)):
        return False
    _require_size(member.file_size, _Allowance.size if path.lower().endswith(".zip") else LARGEST_NOTEBOOK)
    if allowance:
        allowance.size, allowance.files = allowance.size - member.file_size, allowance.files - 1
        if min(allowance.size, allowance.files) < 0:
            raise CourseError("this file and the rest are too much for a zip within a zip. Unpack it first.")
    with scratch.open("wb") as target:  # outside `_zip_faults`, since a full disk is no fault of the zip's
        target.writelines(_pieces(archive, member))
    return True


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with _zip_faults(), archive.open(member) as source:
        while piece := source.read(2**20):  # zipfile stops at the size that the member declares
            yield piece


def _most_kept(name: str) -> int:
    return next((most for ending, most in _KEPT.items() if name.lower().endswith(ending)), 0)


def _is_wanted(name: str, opened: Callable[[], IO[bytes]]) -> bool:
    """Whether it is a zip or a notebook. Browsers and Colab can change or drop the ending .ipynb."""
    if name.lower().endswith((".ipynb", ".zip")):
        return True
    with contextlib.suppress(CourseError), _zip_faults(), opened() as file:
        start = file.read(io.DEFAULT_BUFFER_SIZE).lstrip(b"\xef\xbb\xbf \t\r\n")
        return start.startswith(b"{") and (b'"cell_type"' in start or b'"nbformat"' in start)
    return False


@contextlib.contextmanager
def _zip_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each decompressor has errors of its own
        cause = "it has a password" if "encrypted" in str(error) else "it is cut off, damaged or not a zip"
        raise CourseError(f"it cannot be unpacked: {cause}. Get a fresh copy.") from None


def _require_size(size: int, most: int) -> None:
    if size > most:
        raise CourseError(f"it is larger than {most // 2**20} MB. Clear its outputs, and save it again.")


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:  # not marked as UTF-8, though many programs write that all the same
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return tidy(name.replace("\\", "/"))


def is_clutter(path: str) -> bool:
    *folders, name = PurePosixPath(path).parts or [""]
    hidden = any(folder in _CLUTTER or (folder.startswith(".") and folder != "..") for folder in folders)
    return hidden or name.startswith(("._", ".~")) or name in (".DS_Store", "Thumbs.db", "desktop.ini")


def tidy(name: str) -> str:
    """Printable, and with accents joined to their letters, which macOS keeps apart."""
    joiners = "\u200c\u200d"  # part of the spelling in Persian and in India's scripts
    return "".join(
        c if c.isprintable() or c in joiners else " " if c.isspace() else "?"
        for c in unicodedata.normalize("NFC", name)
    )
