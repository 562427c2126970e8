"""Which data a run began with, so that it never goes on with other data."""

import hashlib
from pathlib import Path
from typing import Any

from course_lib.data.tiers import tiers_used
from course_lib.errors import CourseError
from course_lib.files import read_bytes

END = 4096  # bytes that are read at each end of a folder's files


def checksum(data: Path, run: Path) -> str:
    """Of the user's file or folder. A corpus can be vast, so its files count by their names, sizes and ends."""
    if data.is_file():
        return hashlib.sha256(read_bytes(data)).hexdigest()
    digest = hashlib.sha256()
    for path in sorted(data.rglob("*")):
        name = path.relative_to(data)
        hidden = any(part.startswith(".") for part in name.parts)
        if path.is_file() and not hidden and not _is_of_a_run(path, run):
            digest.update(f"{name.as_posix()!a} {path.stat().st_size}".encode() + _ends(path))
    return digest.hexdigest()


def _is_of_a_run(path: Path, run: Path) -> bool:
    """Runs may be kept among the data, and they change as they train."""
    return path.suffix in (".safetensors", ".jsonl") or path.resolve().is_relative_to(run.resolve())


def _ends(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            head = file.read(END)
            file.seek(max(0, path.stat().st_size - END))
            return head + file.read()
    except OSError:  # the recipe's reader has named this file, and left it out
        return b""


def require_same_tiers(began_with: dict[str, Any], run: Path) -> None:
    """Refuse synthetic data in place of the recordings that a run began with, and the reverse."""
    for name, tier in began_with.items():
        if tier == "recorded" and tiers_used.get(name) == "studio":
            raise CourseError(
                f"{run}: its run trained on the {name} recordings, which cannot be found now. "
                f"Set COURSE_DATA or run `course data fetch {name}`, and resume again."
            )
        if tier == "studio" and tiers_used.get(name) == "recorded":
            raise CourseError(
                f"{run}: its run trained on synthetic data, and the {name} recordings are here now. "
                "Choose another --out, to train on those."
            )
