"""BONES-SEED's tables: a header, centimetres, degrees and Euler angles, at 120 frames a second."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from course_lib.errors import CourseError
from course_lib.humanoid import g1

FPS = 120.0
COLUMNS = (
    *(f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"),
    *(f"{joint}_joint_dof" for joint in g1.JOINTS),
)
HEADER = re.compile(r"^.*root[_ -]translate ?X.*$", re.IGNORECASE | re.MULTILINE)


def read_seed_table(path: Path, text: str) -> tuple[np.ndarray, list[str]] | None:
    """Poses (T, 36) as MuJoCo holds them, and each one's row; or None, if the header is not BONES-SEED's."""
    header = HEADER.search(text, endpos=10_000)
    if header is None:
        return None
    separator = next((mark for mark in ";\t|," if mark in header[0]), None)
    names = [_plain(name) for name in header[0].split(separator)]
    if absent := [name for name in COLUMNS if _plain(name) not in names]:
        raise CourseError(
            f"{path}: it has no column {absent[0]}. Give BONES-SEED's files for the 29-joint G1."
        )
    body = text[header.end() :].replace('"', "").replace("\N{MINUS SIGN}", "-")
    lines = (body if separator == "," else body.replace(",", ".")).split("\n")
    numbered = enumerate(lines, start=text.count("\n", 0, header.end()) + 1)
    rows = {f"row {number}": line for number, line in numbered if re.search(r"\d", line)}
    if not rows:
        raise CourseError(f"{path}: there are no rows of numbers under its header. Get the file again.")
    wanted = [names.index(_plain(name)) for name in COLUMNS]
    values = _numbers(list(rows.values()), separator, wanted)
    if values is None:
        place = next(place for place, line in rows.items() if _numbers([line], separator, wanted) is None)
        raise CourseError(f"{path}, {place}: a value is missing, or is no finite number. Cut the clip there.")
    turns = Rotation.from_euler("xyz", values[:, 3:6], degrees=True)  # about the world's axes, X first
    parts = [values[:, :3] / 100, turns.as_quat(scalar_first=True), np.radians(values[:, 6:])]
    return np.concatenate(parts, axis=1), list(rows)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _numbers(lines: list[str], separator: str | None, columns: list[int]) -> np.ndarray | None:
    try:
        values = np.loadtxt(lines, delimiter=separator, usecols=columns, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None
