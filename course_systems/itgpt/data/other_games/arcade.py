"""The recordings that have charts for drums or for four keys, split by song."""

import functools
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import recorded
from course_lib.music.audio import load_audio
from course_lib.training.cache import file_state
from course_systems.itgpt.chart.song import Song
from course_systems.itgpt.data.other_games.quaver import read_quaver
from course_systems.itgpt.data.other_games.tja import read_tja
from course_systems.itgpt.data.takes import Take, aligned_take, cached_spectrogram
from course_systems.itgpt.features.spectrogram import RATE

# The held-out songs, by their folder's or file's name. The other ten are for training.
HELD_OUT = {
    **dict.fromkeys(("b_happy", "halcyon", "csikos_post"), "test"),
    **dict.fromkeys(("planetes", "what_year_is_this", "flowering_night"), "validation"),
}


def arcade_files(split: str) -> list[Path]:
    """The drum and key songs for "train", "validation" or "test"; none if the recordings cannot be had."""
    if (folder := recorded("arcade")) is None:
        return []
    files = [folder / file.path for file in catalogue()["arcade"].files]
    songs = {file.parent.name: file for file in files if file.suffix == ".tja"}
    songs |= {file.parent.name: file.parent for file in files if file.suffix == ".qua"}
    songs |= {file.stem: file for file in files if file.suffix == ".qp"}
    return [file for name, file in songs.items() if HELD_OUT.get(name, "train") == split]


def arcade_song(file: Path, rate: int = RATE) -> tuple[Song, Callable[[], np.ndarray]]:
    """A drum or key song, and a function that decodes its audio (n,) at `rate`."""
    if file.suffix == ".tja":
        song = read_tja(file)
        return song, lambda: load_audio(song.music or file, rate)
    song, content = read_quaver(file)

    def samples() -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "audio").write_bytes(content)
            return load_audio(Path(folder, "audio"), rate)

    return song, samples


@functools.cache
def arcade_take(file: Path) -> Take:
    song, samples = arcade_song(file)
    take = aligned_take(song, cached_spectrogram((str(file.resolve()), file_state(file)), samples))
    return replace(take, game="drums" if file.suffix == ".tja" else "keys")


def arcade_takes(split: str, songs: int | None = None) -> list[Take]:
    """Real recordings with charts for drums or keys: at most `songs` of them."""
    return [arcade_take(file) for file in arcade_files(split)[:songs]]
