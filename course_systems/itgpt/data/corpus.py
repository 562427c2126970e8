"""The dance songs that the networks learn from and are judged on, split by song."""

import functools
from pathlib import Path

import numpy as np

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import recorded
from course_systems.itgpt.chart.song import Song
from course_systems.itgpt.data.synthetic.audio import perform
from course_systems.itgpt.data.synthetic.charts import studio_charts
from course_systems.itgpt.data.takes import Take, band_take, mixed_audio, recorded_take
from course_systems.itgpt.simfiles.reading import read_song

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
_read_once = functools.cache(read_song)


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
    """Takes to judge placement on: real audio, or else synthetic."""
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
