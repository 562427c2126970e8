"""Drum tracks on any beats, for the tempo finder."""

import numpy as np

from course_lib.music.synth.mixer import Note, mix
from course_systems.itgpt.features.spectrogram import RATE


def beats_at(tempo, seconds):
    """Beats from 0.5 s on, where tempo(time) is in beats a minute."""
    beats = [0.5]
    while beats[-1] < seconds:
        beats.append(beats[-1] + 60 / tempo(beats[-1]))
    return np.array(beats)


def drum_track(beats, off_beat=0.5):
    """Kick and snare in turn on the beats, and a hi-hat on each beat and `off_beat` of the way to the next."""
    notes = []
    for number, (start, length) in enumerate(zip(beats, np.diff(beats), strict=False)):
        notes.append(Note("snare" if number % 2 else "kick", start, 0.5 + 0.3 * (number % 4 == 0), 36, 0.14))
        notes += [Note("hat", start + part * length, 0.2, 36, 0.14) for part in (0, off_beat)]
    track = mix(notes, beats[-1] + 0.5, RATE)
    return track + 1e-3 * np.random.default_rng(0).standard_normal(len(track), dtype=np.float32)


CASES = {
    "a change from 128 to 140": (lambda time: 128 if time < 30 else 140, 0.5),
    "a change from 120 to 150": (lambda time: 120 if time < 30 else 150, 0.5),
    "a change from 168 to 120": (lambda time: 168 if time < 20 else 120, 0.5),
    "a change from 120 to 180": (lambda time: 120 if time < 35 else 180, 0.5),
    "speeding up from 110 to 140": (lambda time: 110 + time / 2, 0.5),
    "a drift of 1.2%": (lambda time: 125 * (1 + 0.012 * np.sin(time / 5)), 0.5),
    "steady": (lambda time: 133.3, 0.5),
    "swing at 120": (lambda time: 120, 2 / 3),
    "swing at 150": (lambda time: 150, 2 / 3),
    "slow at 70": (lambda time: 70, 0.5),
    "slow at 90": (lambda time: 90, 0.5),
}
