"""Reading drum charts (`.tja`)."""

import re
from pathlib import Path

import numpy as np

from course_lib.errors import CourseError
from course_lib.files import decode
from course_systems.itgpt.chart.song import Song
from course_systems.itgpt.chart.tokens import HOLD, RIGHT, TAP
from course_systems.itgpt.data.other_games.grid import Played, on_one_grid

DRUM_MARKS = {"1": TAP, "2": TAP, "3": TAP + RIGHT, "4": TAP + RIGHT, "5": HOLD, "6": HOLD, "7": HOLD}


def read_tja(path: Path) -> Song:
    """A drum simfile. Of a chart that branches, the hardest branch is read."""
    text = re.sub("//.*", "", decode(path, likely=["cp932"]).text)
    tags = {name.upper(): value.strip() for name, value in re.findall(r"^\s*(\w+):(.*)", text, re.M)[::-1]}
    try:
        if "BPM" not in tags:
            raise ValueError("it has no BPM line")
        bpm, start = float(tags["BPM"]), -float(tags.get("OFFSET") or 0)
        bodies = re.findall(r"^\s*#START[^\n]*\n(.*?)#END", text, re.M | re.S)
        charts = on_one_grid([_drum_chart(body, bpm, start) for body in bodies])
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        raise CourseError(f"{path}: cannot be read as a drum chart ({error}). Get the song again.") from error
    music = path.with_name(Path(tags.get("WAVE") or "audio.ogg").name)
    return Song(tags.get("TITLE") or path.stem, tags.get("SUBTITLE", "").strip("-+"), charts, music)


def _drum_chart(body: str, bpm: float, now: float) -> Played:
    """The marks of a bar share it equally, and commands may come between them."""
    body = re.sub(r"^\s*#[NE]\s*$.*?(?=^\s*#(?:[NEM]\s*$|BRANCH)|\Z)", "", body, flags=re.M | re.S)
    beats, hits, bars, waiting = 4.0, [], [], list[str]()
    for item in re.findall(r"#[^\n]*|[0-9A-Z,]", body):
        if item != ",":
            waiting.append(item)
            continue
        marks = sum(not item.startswith("#") for item in waiting)
        started = now
        for item in waiting if marks else [*waiting, "0"]:
            command, _, value = item.strip().partition(" ")
            if command == "#BPMCHANGE":
                bpm = float(value)
            elif command == "#MEASURE":
                upper, lower = map(float, value.split("/"))
                beats = 4 * upper / lower
            elif command == "#DELAY":
                now += float(value)
            elif not command.startswith("#"):
                hits += [(now, DRUM_MARKS[item])] if item in DRUM_MARKS else []
                now += beats * 60 / bpm / max(marks, 1)
        bars.append((started, bpm))
        waiting = []
    if not (abs(now) < 3600 and all(tempo > 0 for _, tempo in bars)):
        raise ValueError("its tempos are not those of a song")
    seconds, tokens = np.array(hits).reshape(-1, 2).T
    return Played(seconds, tokens.astype(int), *np.array(bars).reshape(-1, 2).T)
