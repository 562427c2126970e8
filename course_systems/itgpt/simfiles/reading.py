"""Reading `.sm` and `.ssc` files, song folders and packs."""

import io
import math
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np

from course_lib.errors import CourseError, warn
from course_lib.files import read_bytes
from course_systems.itgpt.chart.song import Chart, Song
from course_systems.itgpt.chart.timing import SLOTS, Events, Timing
from course_systems.itgpt.chart.tokens import HOLD, NONE, RELEASE, TAP, rows_to_tokens
from course_systems.itgpt.simfiles.folders import music_file, simfiles_in, song_folders
from course_systems.itgpt.simfiles.parser import NoteData, parse_msd, simfile

# A roll is read as a hold, and a lift as a tap. Mines, fakes and keysounds are not steps.
STATES = {"1": TAP, "2": HOLD, "3": RELEASE, "4": HOLD, "L": TAP}
UNKNOWN_MARK = re.compile("[^01234AFKLM]")
PAIR = re.compile("[^=]+=[^=]+")  # beat=value
LARGEST = 1e9  # gimmick charts have tempos in the millions, and nothing has more
LONGEST_CHART = 24 * 3600  # seconds
# What simfiles are saved in. Any bytes are Latin-1, so junk in one tag costs only that tag.
ENCODINGS = ["utf_8", "cp1252", "cp932", "cp949", "utf_16", "latin_1"]


class Simfile(NamedTuple):
    """A song, with what it takes to add charts to its file."""

    song: Song
    contents: bytes
    encoding: str
    suffix: str  # of the format that the contents are in
    entries: list[Any]  # each dance-single chart as the `simfile` package holds it, even an empty one
    entry_of: dict[Chart, Any]  # for each of the song's charts
    named: str  # the values of its tags, among which are the names of its files, one to a line


def read_song(path: Path) -> Song:
    """The four-panel charts of a simfile or a song's folder. A folder's `.ssc` goes before its `.sm`."""
    path = Path(path)
    if path.is_dir():
        if not (found := simfiles_in(path)):
            raise CourseError(f"{path}: holds no .sm or .ssc file. Give the folder of one song.")
        path = found[0]
    return read_simfile(path).song


def read_simfile(path: Path) -> Simfile:
    contents = read_bytes(path)
    text, encoding = _text(contents)
    strays: list[str] = []  # what the games would pass over
    try:
        suffix = ".ssc" if re.search(r"#NOTEDATA\s*:", text, re.I) else ".sm"
        if suffix == ".ssc":
            parsed: Any = simfile.SSCSimfile(file=io.StringIO(text), strict=False)
        else:
            parsed = simfile.SMSimfile(file=io.StringIO(_without_short_charts(text, strays)), strict=False)
        singles = [chart for chart in parsed.charts if (chart.stepstype or "").strip() == "dance-single"]
        entry_of = {chart: one for one in singles if len((chart := _chart(parsed, one, strays)).ticks)}
    except (ValueError, IndexError, KeyError, AssertionError) as error:
        raise CourseError(
            f"{path}: cannot be read as a simfile ({error}). Open it in a step editor and save it again."
        ) from error
    if not entry_of:
        raise CourseError(f"{path}: has no dance-single chart with steps. Give a simfile for four panels.")
    if strays := list(dict.fromkeys(strays)):
        warn(
            f"{path}: skipped {', '.join(strays[:3])}{', and more' * (len(strays) > 3)}. Check it in a step editor."
        )
    charts = sorted(entry_of, key=lambda chart: chart.meter)
    title, artist = (parsed.title or "").strip() or path.stem, (parsed.artist or "").strip()
    song = Song(title, artist, tuple(charts), music_file(path.parent, parsed.music or ""))
    named = [*parsed.values(), *(chart.get("MUSIC") for chart in parsed.charts)]
    return Simfile(song, contents, encoding, suffix, singles, entry_of, "\n".join(filter(None, named)))


def read_pack(folder: Path) -> list[Song]:
    """Every song under `folder`, at any depth. One that cannot be read is named and skipped."""
    songs = []
    for place in song_folders(Path(folder)):
        try:
            songs.append(read_song(place))
        except CourseError as error:
            print(f"Skipped {error}", file=sys.stderr)
    if not songs:
        raise CourseError(f"{folder}: holds no song that can be read. Give a folder of song folders.")
    return songs


def _text(contents: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    best = charset_normalizer.from_bytes(contents, cp_isolation=ENCODINGS, threshold=math.inf).best()
    return str(best).replace("\r\n", "\n").replace("\r", "\n").rstrip("\\"), best.encoding if best else ""


def _without_short_charts(text: str, strays: list[str]) -> str:
    """A `.sm` chart has six fields. The games pass over one with fewer, where `simfile` would stop."""
    tags = list(parse_msd(string=text, ignore_stray_text=True))
    whole = [tag for tag in tags if tag.key.upper() != "NOTES" or len(tag.components) > 6]
    if len(whole) == len(tags):
        return text
    strays.append("a chart with under six fields")
    return "\n".join(map(str, whole))


def _plain_notes(notes: str, strays: list[str]) -> str:
    """Rows of four known marks. As in the games, ",," is one comma, and a bar of blank lines is a rest."""
    bars = []
    notes = re.sub(r"\[\d*\]|\{[^}\n]*\}", "", notes.strip())  # keysounds and attacks
    for bar in filter(None, notes.split(",")):
        rows = [line.strip() for line in bar.splitlines() if line.strip()] or ["0000"]
        strays += [f"part of the row {row[:12]}" for row in rows if len(row) > 4 or UNKNOWN_MARK.search(row)]
        bars.append("\n".join(UNKNOWN_MARK.sub("0", row[:4]).ljust(4, "0") for row in rows))
    return "\n,\n".join(bars) or "0000"


def _meter(text: str, strays: list[str]) -> int:
    """The number that `text` starts with, and at least 1."""
    number = re.match(r"[-+]?\d+(\.\d*)?|", text)
    if number and number[0] != text:
        strays.append(f"the meter's {text[number.end() :][:12]!r}")
    return max(int(_number(number and number[0] or "1")), 1)


def _chart(song: Any, chart: Any, strays: list[str]) -> Chart:
    timing = _timing(song, chart, strays)
    notes = [
        note for note in NoteData(_plain_notes(chart.notes or "", strays)) if note.note_type.value in STATES
    ]
    ticks, places = np.unique([round(note.beat * SLOTS) for note in notes], return_inverse=True)
    ticks, rows = ticks.astype(int), np.zeros((len(ticks), 4), dtype=int)
    for place, note in zip(places, notes, strict=True):
        rows[place, note.column] = STATES[note.note_type.value]
    with np.errstate(all="ignore"):
        if not np.abs(timing.seconds(ticks)).max(initial=0) < LONGEST_CHART:
            raise ValueError("its #BPMS, #STOPS and #OFFSET put a step over a day from the start")
    rows[timing.skipped(ticks)[:, None] & (rows != RELEASE)] = NONE
    tokens = rows_to_tokens(_with_matched_holds(rows))
    return Chart(ticks[tokens > 0], tokens[tokens > 0], _meter((chart.meter or "").strip(), strays), timing)


def _with_matched_holds(rows: np.ndarray) -> np.ndarray:
    """A hold that is never released becomes a tap, and a release of nothing is dropped."""
    mended = rows.copy()
    for panel in range(4):
        places = np.flatnonzero(rows[:, panel])
        states = rows[places, panel]
        mended[places[(states == HOLD) & (np.append(states, NONE)[1:] != RELEASE)], panel] = TAP
        mended[places[(states == RELEASE) & (np.append(NONE, states)[:-1] != HOLD)], panel] = NONE
    return mended


def _timing(song: Mapping[str, str], chart: Mapping[str, str], strays: list[str]) -> Timing:
    """A chart with tempos of its own inherits only the offset. In any other, an empty tag cancels the song's."""
    own = {
        tag: value for tag, value in chart.items() if (value or "").strip() or tag not in ("BPMS", "OFFSET")
    }
    tags = {"OFFSET": song.get("OFFSET"), **own} if "BPMS" in own else {**song, **own}
    bpms = tuple(event for event in _events(tags.get("BPMS"), strays) if event[1] != 0)
    if not any(bpm > 0 for _, bpm in bpms):
        raise ValueError("#BPMS gives no tempo")
    stops = _events(tags.get("STOPS") or tags.get("FREEZES"), strays)
    others = (_events(tags.get(tag), strays) for tag in ("DELAYS", "WARPS", "FAKES"))
    offset = _number((tags.get("OFFSET") or "").strip() or "0")
    if isinstance(song, simfile.SMSimfile):  # there a stop before beat 0 delays the whole chart
        offset -= sum(seconds for tick, seconds in stops if tick < 0)
    return Timing(bpms, offset, tuple(stop for stop in stops if stop[0] >= 0), *others)


def _events(text: str | None, strays: list[str]) -> Events:
    entries = [entry.strip() for entry in (text or "").split(",") if entry.strip()]
    strays += [f"the timing entry {entry[:20]!r}" for entry in entries if not PAIR.fullmatch(entry)]
    pairs = [entry.split("=") for entry in entries if PAIR.fullmatch(entry)]
    events = [(round(_number(beat) * SLOTS), _number(value)) for beat, value in pairs]
    return tuple(sorted(events, key=lambda event: event[0]))


def _number(text: str) -> float:
    if not abs(number := float(text)) < LARGEST:
        raise ValueError(f"{text.strip()} is not a usable number")
    return number
