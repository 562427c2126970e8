"""Reading Quaver's four-key charts (`.qua`, and the `.qp` archives that hold them)."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from course_lib.errors import CourseError
from course_lib.files import read_bytes
from course_systems.itgpt.chart.song import Song
from course_systems.itgpt.chart.tokens import HOLD, RIGHT, TAP
from course_systems.itgpt.data.other_games.grid import Played, on_one_grid


def read_quaver(path: Path) -> tuple[Song, bytes]:
    """The four-key charts in a Quaver song's `.qp` archive, or in its folder; and its audio file's contents."""
    try:
        song: Any = path if path.is_dir() else zipfile.Path(io.BytesIO(read_bytes(path)))
        maps = [one for one in _maps(song) if one["Mode"] == "Keys4"]
        charts = on_one_grid([_key_chart(one) for one in maps])
        audio = (song / Path(maps[0]["AudioFile"]).name).read_bytes()
    except (
        OSError,
        zipfile.BadZipFile,
        yaml.YAMLError,
        LookupError,
        TypeError,
        ValueError,
        ZeroDivisionError,
    ) as error:
        raise CourseError(
            f"{path}: cannot be read as a Quaver song ({error}). Get the song again."
        ) from error
    return Song(str(maps[0].get("Title") or path.stem), str(maps[0].get("Artist") or ""), charts), audio


def _maps(song: Any) -> Iterator[dict]:
    """The contents of each `.qua` file, without the `._` companions that macOS leaves."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the same, and ten times as fast
    for file in sorted(song.iterdir(), key=lambda file: file.name):
        if file.name.lower().endswith(".qua") and not file.name.startswith("._"):
            if not isinstance(one := yaml.load(file.read_bytes(), loader), dict):
                raise ValueError(f"{file.name} holds no chart")
            yield one


def _key_chart(one: dict) -> Played:
    """Times are in milliseconds, and one that is left out is 0."""
    starts = np.array([float(note.get("StartTime", 0)) for note in one["HitObjects"]]) / 1000
    long = np.array([float(note.get("EndTime") or 0) > 0 for note in one["HitObjects"]])
    seconds, which, keys = np.unique(starts, return_inverse=True, return_counts=True)
    tokens = np.where(np.bincount(which, long) > 0, HOLD, TAP) + RIGHT * (keys > 1)
    point = one["TimingPoints"][0]
    first_bar, bpm = float(point.get("StartTime", 0)) / 1000, float(point["Bpm"])
    return Played(seconds, tokens, np.array([first_bar]), np.array([bpm]))
