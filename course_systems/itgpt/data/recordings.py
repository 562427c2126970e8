"""The held-out recordings of every game, for a method that must hear the audio itself, and not our spectrogram."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from course_lib.music.audio import load_audio
from course_systems.itgpt.data.corpus import recorded_songs
from course_systems.itgpt.data.other_games.arcade import arcade_files, arcade_song, arcade_take
from course_systems.itgpt.data.takes import Take, recorded_take


class Recording(NamedTuple):
    take: Take
    samples: Callable[[int], np.ndarray]  # from a sample rate to the audio (n,)


def dance_recordings(split: str) -> list[Recording]:
    """The dance songs for "validation" or "test"; none if they cannot be had."""
    songs = recorded_songs(split)
    return [Recording(recorded_take(song), partial(load_audio, song.music)) for song in songs if song.music]


def recordings(split: str) -> list[Recording]:
    """Those, and then the songs with drum or key charts."""
    others = [Recording(arcade_take(file), partial(_arcade_samples, file)) for file in arcade_files(split)]
    return dance_recordings(split) + others


def _arcade_samples(file: Path, rate: int) -> np.ndarray:
    return arcade_song(file, rate)[1]()
