"""The songs of a selection run."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.data.corpus import chart_songs
from course_systems.itgpt.data.other_games.arcade import arcade_takes
from course_systems.itgpt.data.packs import pack_takes
from course_systems.itgpt.data.takes import Take, band_take

if TYPE_CHECKING:
    from course_systems.itgpt.train_selection import Settings


class SelectionData(NamedTuple):
    dance: list[Take]
    held_out: dict[Chart, np.ndarray | None]  # the charts to validate on, each with its song's spectrogram
    recordings: list[Take]  # which teach the accents
    held_out_recordings: list[Take]


def selection_data(settings: "Settings") -> SelectionData:
    most = settings.songs
    if settings.data:
        splits = pack_takes(Path(settings.data))
        dance, validation = splits["train"][:most], splits["validation"][:most]
        heard: dict[Chart, np.ndarray | None] = {
            chart: take.mel for take in validation for chart in take.charts
        }
        return SelectionData(dance, heard, dance if settings.model.accents else [], [])
    dance = [band_take(song, 0) for song in chart_songs("train")[:most]]
    # These are validated without audio, because the synthesiser's long notes give the holds away.
    held_out = [chart for song in chart_songs("validation")[:most] for chart in song.charts]
    if not settings.model.accents:
        return SelectionData(dance, dict.fromkeys(held_out), [], [])
    recordings, held_out_recordings = (arcade_takes(split, most) for split in ("train", "validation"))
    return SelectionData(dance, dict.fromkeys(held_out), recordings or dance, held_out_recordings)
