"""Where DD100 and CoMPAS3D keep each take's files, and which takes their makers hold out."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.motion.couples import Split
from course_lib.training.cache import report_skipped

DD100_FILE = re.compile(r"(?P<take>.+_\d+_\d+)_(?P<role>00|01)\.npy", re.IGNORECASE)
COMPAS_FILE = re.compile(r"(?P<take>.+)_(?P<role>leader|follower)\w*\.npz", re.IGNORECASE)  # one is "leaderi"
LEADERS = ("01", "leader")
SOUND = (".wav", ".flac", ".ogg", ".mp3", ".mp4")  # the best first
COMPAS_HELD_OUT: dict[Split, tuple[str, ...]] = {  # the digits are the pair, the song and the take
    "validation": ("122", "231", "511"),
    "test": ("111", "212", "321", "422", "531", "632", "741", "842", "911"),
}


@dataclass(frozen=True)
class Take:
    name: str
    leader: Path
    follower: Path
    sound: Path | None
    split: Split = "train"


def find_takes(folder: Path) -> list[Take]:
    """Every take under `folder`, at any depth, in name order. One that lacks a dancer is named and skipped."""
    if not folder.is_dir():
        raise CourseError(f"{folder}: there is no such folder. Give the one that holds DD100 or CoMPAS3D.")
    files = sorted(path for path in folder.rglob("[!.]*") if path.parent.parent.name != "rotmat")
    sounds = {
        path.stem.lower(): path for kind in SOUND[::-1] for path in files if path.suffix.lower() == kind
    }
    # A take's dancers come from one folder, so that they share a world. DD100's pos3d has the true bodies'.
    places: dict[str, dict[Path, dict[bool, Path]]] = defaultdict(lambda: defaultdict(dict))
    for path in sorted(files, key=lambda path: path.parent.parent.name != "pos3d"):
        if match := DD100_FILE.fullmatch(path.name) or COMPAS_FILE.fullmatch(path.name):
            places[match["take"]][path.parent][match["role"].lower() in LEADERS] = path
    takes = []
    for name, copies in sorted(places.items()):
        dancers = max(copies.values(), key=len)
        if len(dancers) == 2:
            takes.append(Take(name, dancers[True], dancers[False], sounds.get(name.lower()), _split_of(name)))
        else:
            [(leads, path)] = dancers.items()
            report_skipped(f"{path}: the {'follower' if leads else 'leader'}'s file is not beside it.")
    return takes


def with_validation(takes: list[Take]) -> list[Take]:
    """DD100 has no validation split, so every tenth of its training choreographies becomes one."""
    pieces = list(dict.fromkeys(_piece(take) for take in takes if take.split == "train"))
    if len(pieces) < 2 or any(take.split == "validation" for take in takes):
        return takes
    held = [take for take in takes if take.split == "train" and _piece(take) in pieces[::10]]
    return [replace(take, split="validation") if take in held else take for take in takes]


def _piece(take: Take) -> str:
    """A take's name without its number. Two takes of one choreography are too alike to be split."""
    return re.sub(r"_(take)?\d+$", "", take.name)


def _split_of(name: str) -> Split:
    if match := re.fullmatch(r"pair(\d)_song(\d)_take(\d)", name.lower()):
        return next(
            (split for split, held in COMPAS_HELD_OUT.items() if "".join(match.groups()) in held), "train"
        )
    if match := re.fullmatch(r"(.+)_(\d+)_\d+", name):
        choreography = int(match[2])
        return (
            "test"
            if (choreography in (9, 10) if "Ballet" in match[1] else choreography % 5 == 0)
            else "train"
        )
    return "train"
