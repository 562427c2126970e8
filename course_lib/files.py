"""Reading users' text files, and writing files so that a failure loses nothing."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from course_lib.errors import CourseError, over

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it complains of empty files, and names none


def read_bytes(path: Path) -> bytes:
    """The file's contents, or an error that says why they cannot be had."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise CourseError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def refuse_larger(path: Path, limit: int, advice: str) -> None:
    """Stop, before reading it, if the file has over `limit` bytes."""
    if path.is_file() and (size := path.stat().st_size) > limit:
        raise CourseError(
            f"{path}: it has {over(size / 1e6, limit / 1e6)} MB, and the limit is {limit / 1e6:g}. {advice}"
        )


class Decoded(NamedTuple):
    text: str
    guessed: bool  # it was not Unicode, so any letter outside ASCII may be the wrong one


def decode(path: Path, likely: Sequence[str] = ()) -> Decoded:
    """The file's text, with plain newlines. The `likely` encodings are tried if it is not Unicode."""
    from bs4 import UnicodeDammit

    read = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", *likely])
    text = (read.unicode_markup or "").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if read.contains_replacement_characters and "\0" in text:
        raise CourseError(f"{path}: this is not a text file. Check that it is the right one.")
    unicode = (read.original_encoding or "").startswith("utf") and not read.contains_replacement_characters
    return Decoded(text, guessed=not unicode)


def read_text(path: Path) -> str:
    """The file's text, whatever its encoding. Where people's names matter, use `decode`."""
    return decode(path).text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write to. It takes the place of `path` only once it is whole."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or error
        raise CourseError(
            f"{path}: cannot be written ({cause}). Free some space or pick another place."
        ) from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, all of it or none."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def refuse_to_overwrite(*paths: Path) -> None:
    """Stop if any of `paths` exists."""
    for path in paths:
        if path.exists():
            raise CourseError(f"{path}: already exists. Choose another --out, or add --overwrite.")
