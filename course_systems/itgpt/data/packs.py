"""A user's simfile packs as takes: `FOLDER/pack/song/`, as Fraxtil's packs unzip, or song folders at any depth."""

import hashlib
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from course_lib.errors import CourseError
from course_lib.training.cache import cached_features
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import Timing
from course_systems.itgpt.data.takes import Take, files_spectrogram, recorded_take
from course_systems.itgpt.simfiles.folders import AUDIO_SUFFIXES, simfiles_in, song_folders
from course_systems.itgpt.simfiles.reading import read_song

VERSION = 2  # of a cached song; raise it when the features or the reading of simfiles change
FEWEST = 16  # steps in a chart that is worth learning from


def pack_takes(folder: Path) -> dict[str, list[Take]]:
    """The songs for "train", "validation" and "test", about 8 : 1 : 1. A bad song is named and skipped.

    A song's title decides its split, so it stays there when packs are added, and so do its copies in other packs.
    """
    if not folder.is_dir():
        raise CourseError(f"{folder}: is not a folder. Give the folder that holds your unzipped packs.")
    sources = [
        (simfiles_in(place)[0], *sorted(f for f in place.iterdir() if f.suffix.lower() in AUDIO_SUFFIXES))
        for place in song_folders(folder)
    ]
    by_title: dict[int, list[Take]] = {}
    for entry in cached_features("songs", VERSION, _song_features, sources):
        take = _take(entry.load())
        lot = int.from_bytes(hashlib.sha256(take.title.casefold().encode(errors="replace")).digest()[:8])
        by_title.setdefault(lot, []).append(take)
    if len(by_title) < 3:
        raise CourseError(
            f"{folder}: has {len(by_title)} different songs that can be used, and training, validation and test "
            "need one each. Give a folder of packs, in which each song's folder has a .sm or .ssc and its audio."
        )
    splits: dict[str, list[int]] = {"train": [], "validation": [], "test": []}
    for lot in sorted(by_title):
        splits[{0: "test", 1: "validation"}.get(lot % 10, "train")].append(lot)
    for lots in splits.values():  # in a small folder, chance may have left a split empty
        if not lots:
            lots.append(max(splits.values(), key=len).pop())
    return {split: [take for lot in lots for take in by_title[lot]] for split, lots in splits.items()}


def _song_features(simfile: Path, *audio: Path) -> dict[str, Any]:
    """What the cache keeps of a song. `audio` is passed only so that the cache notices when it changes."""
    song = read_song(simfile)
    charts = tuple(chart for chart in song.charts if len(chart.ticks) >= FEWEST)
    if song.music is None:
        raise CourseError(
            f"{simfile}: has no audio beside it. Put the song's Ogg, MP3, WAV or FLAC file there."
        )
    if not charts:
        raise CourseError(f"{simfile}: has no chart of {FEWEST} steps or more.")
    take = recorded_take(replace(song, charts=charts))
    steps = {f"steps {index}": np.stack([c.ticks, c.tokens]) for index, c in enumerate(take.charts)}
    about = [(chart.meter, astuple(chart.timing)) for chart in take.charts]
    return {
        "title": take.title,
        "music": str(song.music.resolve()),
        "lag": take.lag,
        "charts": about,
        **steps,
    }


def _take(kept: dict[str, Any]) -> Take:
    charts = []
    for index, (meter, (bpms, offset, *events)) in enumerate(kept["charts"]):
        bpms, *events = (tuple(map(tuple, pairs)) for pairs in (bpms, *events))
        ticks, tokens = kept[f"steps {index}"].copy()
        charts.append(Chart(ticks, tokens, meter, Timing(bpms, offset, *events)))
    return Take(kept["title"], files_spectrogram([Path(kept["music"])]), tuple(charts), kept["lag"])
