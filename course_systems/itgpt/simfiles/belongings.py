"""The files that belong to an artist's song, and go with it into a new folder."""

import os
import re
from pathlib import Path

from course_systems.itgpt.simfiles.folders import simfiles_in
from course_systems.itgpt.simfiles.reading import Simfile

# The games also find a song's pictures by how their names end.
PICTURE = re.compile(r".*(bn|banner|bg|background|jacket|cdtitle)\.(png|jpe?g|gif|bmp)")


def simfiles_of(song: Path) -> list[Path]:
    """The simfiles of a song's folder; or a simfile, and then its twin in the other format."""
    if song.is_dir():
        return simfiles_in(song)
    beside = simfiles_in(song.parent) if song.is_file() else []
    return [
        song,
        *(path for path in beside if path.stem.lower() == song.stem.lower() and not path.samefile(song)),
    ]


def files_under(folder: Path, but: Path) -> list[Path]:
    """Every file under `folder`, except those under `but`."""
    found = []
    for place, below, names in os.walk(folder):
        below[:] = sorted(name for name in below if Path(place, name).resolve() != but.resolve())
        found += [path for name in sorted(names) if (path := Path(place, name)).is_file()]
    return found


def belongings(song: Path, files: list[Simfile], out: Path) -> list[Path]:
    """All of a song's folder but `out`. Beside a simfile, which may lie among downloads, only what the song uses."""
    if song.is_dir():
        return files_under(song, out)
    named = {word.strip().lower() for file in files for word in re.split(r"[:;=,/\\\n]", file.named)}
    named |= {value.strip().lower() for file in files for value in file.named.splitlines()}
    music = [file.song.music for file in files]
    used = []
    for path in sorted(song.parent.iterdir()):
        name = path.name.lower()
        if path.is_dir() and name in named and path.resolve() != out.resolve():
            used += files_under(path, out)
        elif path.is_file() and (
            name in named
            or path in music
            or path.stem.lower() == song.stem.lower()
            or PICTURE.fullmatch(name)
        ):
            used.append(path)
    return used
