"""The songs that the networks learn from and are judged on, split by song, with their spectrograms."""

import functools
import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from course_lib import settings
from course_lib.charts.band import perform
from course_lib.charts.chart import Chart, Song
from course_lib.charts.features import FPS, RATE, standardised, three_window_mel
from course_lib.charts.guitar import read_guitar_song
from course_lib.charts.lag import audio_lag
from course_lib.charts.reading import read_song
from course_lib.charts.studio import studio_charts
from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import recorded
from course_lib.files import read_bytes, replacing
from course_lib.music.audio import load_audio

# Club Fantastic's held-out songs, by folder. All its others are for training.
HELD_OUT = {
    **dict.fromkeys(("Can't You Bounce", "Six Million", "WRVTH", "Roadman"), "test"),
    **dict.fromkeys(("DNA", "Horsepower", "Wipeout"), "validation"),
}
WITH_AUDIO = {
    "validation": ("stepplayer/Starry Stella",),
    "test": ("stepmania5/Goin' Under", "stepmania5/MechaTribe Assault"),
}
STUDIO_SEEDS = {"train": range(12), "validation": range(100, 102), "test": range(200, 202)}
FEATURES_VERSION = 1  # part of each cached spectrogram's name; raise it when the band or the features change


@dataclass(frozen=True, eq=False)
class Take:
    """A song's audio, and those of its charts that are in time with it."""

    title: str
    mel: np.ndarray  # (frames, 80, 3) standardised
    charts: tuple[Chart, ...]  # easiest first, all on one timing
    lag: float = 0.0  # seconds by which the audio was late. The charts' timing has been moved to match


def chart_songs(split: str) -> list[Song]:
    """Songs without audio for "train", "validation" or "test": Club Fantastic's, or the studio's."""
    folder = recorded("charts")
    if folder is None:
        return [studio_charts(seed) for seed in STUDIO_SEEDS[split]]
    files = [Path(file.path) for file in catalogue()["charts"].files if "club_fantastic" in file.path]
    wanted = [f for f in files if f.suffix == ".ssc" and HELD_OUT.get(f.parent.name, "train") == split]
    return [_read_once(folder / file) for file in wanted]


def recorded_songs(split: str) -> list[Song]:
    """Songs with their real audio for "validation" or "test"; none if the recordings cannot be had."""
    folder = recorded("songs")
    return [_read_once(folder / "songs" / name) for name in WITH_AUDIO[split]] if folder else []


def heard_takes(split: str) -> list[Take]:
    """Takes to judge placement on: real audio, or else the band's."""
    real = [recorded_take(song) for song in recorded_songs(split)]
    return real or [band_take(song, 0) for song in chart_songs(split)[:2]]


def heard_samples(split: str, index: int) -> np.ndarray:
    """The audio (n,) of `heard_takes(split)[index]`, to play beside its charts."""
    if real := recorded_songs(split):
        return mixed_audio([file for file in (real[index].music,) if file])
    return perform(chart_songs(split)[:2][index], 0)


def validation_takes(songs: int | None = None) -> dict[str, list[Take]]:
    """What placement's checkpoints and thresholds are chosen on: at most `songs` of each kind of audio."""
    band = [band_take(song, 0) for song in chart_songs("validation")[:songs]]
    return {"heard": heard_takes("validation")[:songs], "band": band}


_read_once = functools.cache(read_song)


def band_take(song: Song, number: int) -> Take:
    """The band's take `number` of a song. It is synthetic audio, whoever wrote the charts."""
    song = replace(song, charts=_in_time(song))
    content = b"".join(chart.ticks.tobytes() + chart.tokens.tobytes() for chart in song.charts)
    content += repr((song.charts[-1].timing, number)).encode()
    seed = int.from_bytes(hashlib.sha256(content).digest()[:4])
    return Take(song.title, _cached_mel(content, lambda: perform(song, seed)), song.charts)


def recorded_take(song: Song, *other_tracks: Path) -> Take:
    """A song's own audio, with any other tracks added, and its charts moved by the audio's lag."""
    files = [file for file in (song.music, *other_tracks) if file]
    return aligned_take(song, _cached_mel(b"".join(map(read_bytes, files)), lambda: mixed_audio(files)))


def aligned_take(song: Song, mel: np.ndarray) -> Take:
    charts = _in_time(song)
    lag = audio_lag(mel, np.concatenate([chart.seconds for chart in charts]))
    lag = lag if abs(lag) >= 1 / FPS else 0.0  # less than a frame is left as its author set it
    moved = [replace(c, timing=replace(c.timing, offset=c.timing.offset - lag)) for c in charts]
    return Take(song.title, mel, tuple(moved), lag)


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
    return [recorded_take(song, *guitar) for song, guitar in songs if song.charts]


def mixed_audio(files: list[Path]) -> np.ndarray:
    tracks = [load_audio(file, RATE) for file in files]
    return np.sum([track[: min(map(len, tracks))] for track in tracks], axis=0)


def _in_time(song: Song) -> tuple[Chart, ...]:
    """The charts whose beats fall where the hardest chart's do."""
    beats = song.charts[-1].beats
    times = song.charts[-1].timing.beat_times(beats)
    return tuple(c for c in song.charts if np.abs(c.timing.beat_times(beats) - times).max() < 0.005)


def _cached_mel(content: bytes, samples: Callable[[], np.ndarray]) -> np.ndarray:
    path = (
        settings.cache_folder() / "mel" / f"{FEATURES_VERSION}-{hashlib.sha256(content).hexdigest()[:24]}.npy"
    )
    if not path.exists():
        mel = standardised(three_window_mel(samples()))
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.save(file, mel)
    return np.asarray(np.load(path, mmap_mode="r"))
