"""The beat tracker's errors on songs of one tempo, which `course eval charts` reports."""

import numpy as np

from course_lib.data.tiers import recorded
from course_lib.music.audio import load_audio, resample
from course_lib.music.studio import LEAD_IN, studio_song
from course_systems.itgpt.chart.timing import beats_within
from course_systems.itgpt.data.corpus import recorded_songs
from course_systems.itgpt.features.onsets import audio_lag
from course_systems.itgpt.features.spectrogram import RATE, analyse
from course_systems.itgpt.simfiles.reading import read_song
from course_systems.itgpt.timing import find_timing

SPEEDS = (1.0, 0.9173, 1.0611)  # of playback, to make odd tempos


def judge_tempo(samples: np.ndarray, bpm: float, first_beat: float) -> dict[str, float]:
    """The worst errors over `SPEEDS`. Half or double the tempo counts as right, and so does any true beat."""
    errors = []
    for speed in SPEEDS:
        rate = round(RATE * speed)
        played, true_bpm = resample(samples, rate, RATE), bpm * rate / RATE
        timing = find_timing(analyse(played)[0]).timing
        heard, beats = timing.bpms[0][1], timing.beat_times(beats_within(timing, len(played) / RATE) - 1)
        found = min((heard * factor for factor in (0.5, 1, 2)), key=lambda tempo: abs(tempo - true_bpm))
        period = 60 / max(true_bpm, true_bpm * round(heard / found))
        late = beats - first_beat * RATE / rate
        misses = (1000 * np.abs((late + gap / 2) % gap - gap / 2).max() for gap in (period, period / 2))
        errors.append((abs(found - true_bpm), *misses))
    names = "BPM error", "beat error (ms)", "error to the nearest eighth (ms)"
    return dict(zip(names, np.max(errors, axis=0).tolist(), strict=True))


def steady_songs() -> dict[str, tuple[np.ndarray, float, float]]:
    """Each song's samples, its tempo, and the time of a beat once the audio's lag is allowed for."""
    if (folder := recorded("songs")) is None:
        return {"studio": (studio_song(0, 60, 127.31, "house", RATE).samples, 127.31, LEAD_IN)}
    found = {}
    for song in [
        *recorded_songs("test"),
        *recorded_songs("validation"),
        read_song(folder / "songs/rustmania/Mu"),
    ]:
        samples, chart = load_audio(song.music or folder, RATE), song.charts[-1]
        lag = audio_lag(analyse(samples)[0], chart.seconds)
        found[song.title] = samples, chart.timing.bpms[0][1], lag - chart.timing.offset
    return found
