"""Songs of the game Frets on Fire: recorded rock, with guitar charts whose rhythms can teach placement."""

import sys
from dataclasses import replace
from pathlib import Path

import mido
import numpy as np

from course_lib.errors import CourseError
from course_systems.itgpt.chart.song import Chart, Song
from course_systems.itgpt.chart.timing import SLOTS, Timing
from course_systems.itgpt.data.takes import Take, recorded_take

DEBIAN_FOLDER = "/usr/share/games/fretsonfire/data/songs"
LOWEST_PITCHES = (60, 72, 84, 96)  # each difficulty has five frets, from this MIDI note up


def meter_for(seconds: np.ndarray) -> int:
    """A rough meter for steps at `seconds`, by a line fitted to the Club Fantastic training charts."""
    return int(np.clip(round(1 + 1.7 * len(seconds) / np.ptp(seconds)), 1, 20))


def read_guitar_song(folder: Path) -> Song:
    """The rhythms in `notes.mid`, all as taps on the left panel. `guitar.ogg` plays along with the music."""
    try:
        midi = mido.MidiFile(folder / "notes.mid")
    except (OSError, EOFError, ValueError) as error:
        raise CourseError(f"{folder / 'notes.mid'}: is not a MIDI file. Install the songs again.") from error
    events = [
        (round(time * SLOTS / midi.ticks_per_beat), message)
        for track in midi.tracks
        for time, message in zip(np.cumsum([message.time for message in track]), track, strict=True)
    ]
    bpms = sorted((tick, mido.tempo2bpm(event.tempo)) for tick, event in events if event.type == "set_tempo")
    timing = Timing(tuple(bpms) or ((0, 120.0),))
    notes = [(tick, event.note) for tick, event in events if event.type == "note_on" and event.velocity]
    rhythms = [np.unique([tick for tick, pitch in notes if 0 <= pitch - low < 5]) for low in LOWEST_PITCHES]
    charts = [
        Chart(ticks, np.ones_like(ticks), meter_for(timing.seconds(ticks)), timing)
        for ticks in rhythms
        if len(ticks) > 50
    ]
    return Song(
        folder.name, folder.parent.name, tuple(sorted(charts, key=lambda c: c.meter)), folder / "song.ogg"
    )


def guitar_takes(folder: str) -> list[Take]:
    """The Frets on Fire songs under `folder`, if that names one."""
    places = sorted(path.parent for path in Path(folder).rglob("notes.mid")) if folder else []
    if folder and not places:
        print(
            f"Going on without recorded rock: {folder} has no Frets on Fire songs. docs/charts.md says where "
            "to get them.",
            file=sys.stderr,
        )
    songs = [(read_guitar_song(place), place.glob("guitar.ogg")) for place in places]
    return [replace(recorded_take(song, *guitar), game="guitar") for song, guitar in songs if song.charts]
