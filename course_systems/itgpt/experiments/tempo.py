"""`course eval tempo`: whether the beats and bar lines that we find are the charts', in steady and in moving tempo."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_lib.music.audio import load_audio
from course_systems.itgpt.chart.song import Song
from course_systems.itgpt.chart.timing import BAR, SLOTS, Timing, beats_within, steady
from course_systems.itgpt.data.corpus import chart_songs, recorded_songs
from course_systems.itgpt.data.other_games.arcade import arcade_files, arcade_song
from course_systems.itgpt.data.synthetic.audio import perform
from course_systems.itgpt.data.takes import aligned_take
from course_systems.itgpt.features.spectrogram import RATE, analyse
from course_systems.itgpt.simfiles.reading import read_song
from course_systems.itgpt.tempo.pulse import find_pulse
from course_systems.itgpt.timing import find_timing

WITHIN = 0.035  # seconds
# How fast the song is played at each moment, given the seconds so far and its length.
SPEEDS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "a change of 9%": lambda seconds, length: np.where(seconds < length / 2, 1.0, 140 / 128),
    "a drift of 1.2%": lambda seconds, length: 1 + 0.012 * np.sin(2 * np.pi * seconds / 40),
}


class Known(NamedTuple):
    """A recording, and the times of its author's beats from a bar line to the last step."""

    title: str
    samples: np.ndarray
    beats: np.ndarray


def known_songs(split: str) -> Iterator[Known]:
    """The split's recordings with charts. Mu goes with the validation songs. Without recordings, one is synthesised."""
    songs = recorded_songs(split) if split != "train" else []
    if split == "validation" and (folder := recorded("songs")):
        songs.append(read_song(folder / "songs/rustmania/Mu"))
    for song in songs:
        yield _known(song, load_audio(song.music or Path(), RATE))
    for song, samples in map(arcade_song, arcade_files(split)):
        yield _known(song, samples())
    if not songs and split == "test":
        yield _known(song := chart_songs(split)[0], perform(song, 0))


def _known(song: Song, samples: np.ndarray) -> Known:
    chart = aligned_take(song, analyse(samples)[0]).charts[-1]
    first = chart.ticks[0] // (BAR * SLOTS) * BAR
    return Known(song.title, samples, chart.timing.beat_times(chart.beats)[first:-1])


def played(song: Known, speed: Callable[[np.ndarray, float], np.ndarray]) -> Known:
    """The song as a turntable of changing speed would play it."""
    clock = np.arange(len(song.samples)) / RATE
    reached = np.cumsum(speed(clock, clock[-1])) / RATE
    reached = reached[reached < clock[-1]]
    samples = np.interp(reached, clock, song.samples).astype(np.float32)
    return Known(song.title, samples, np.interp(song.beats, reached, clock[: len(reached)]))


def beat_scores(timing: Timing, beats: np.ndarray) -> dict[str, float]:
    """The percentage of true `beats` that we find, and of our bar lines that are true. Half or double time will do."""
    found = timing.beat_times(beats_within(timing, beats[-1]) + 1)
    found_bars, bars = found[::BAR], beats[::BAR]

    def shared(ours: np.ndarray, true: np.ndarray) -> float:
        ours = ours[(ours > true[0] - WITHIN) & (ours < true[-1] + WITHIN)]
        fewer, more = (ours, true) if len(ours) < 0.55 * len(true) else (true, ours)
        return 100 * float((np.abs(fewer[:, None] - more).min(axis=1, initial=1) < WITHIN).mean())

    return {"beats": shared(found, beats), "bars": shared(found_bars, bars), "tempos": len(timing.bpms)}


def evaluate(weights: Path | None = None, data: Path | None = None) -> dict[str, Any]:
    """Every recorded song as it is, and the test songs at changing speeds, beside one steady tempo."""
    if weights or data:
        raise CourseError(
            "The tempo finder has no weights, and is measured on our songs. Leave out both options."
        )
    songs: dict[str, dict[str, dict[str, float]]] = {}
    for split in ("train", "validation", "test"):
        for song in known_songs(split):
            versions = {name: played(song, speed) for name, speed in SPEEDS.items() if split == "test"}
            for case, version in {split: song, **versions}.items():
                mel = analyse(version.samples)[0]
                one = beat_scores(steady(*find_pulse(mel)[:2]), version.beats)["beats"]
                row = beat_scores(find_timing(mel).timing, version.beats) | {"beats, one tempo": one}
                songs.setdefault(case, {})[song.title] = row
    return {"scores": {case: _summary(list(rows.values())) for case, rows in songs.items()}, "songs": songs}


def _summary(rows: list[dict[str, float]]) -> dict[str, float]:
    return {
        "songs": len(rows),
        **{key: fmean(row[key] for row in rows) for key in ("beats", "beats, one tempo")},
        "bar line right": sum(row["bars"] > 80 for row in rows),
        "given several tempos": sum(row["tempos"] > 1 for row in rows),
    }
