"""Synthetic audio for human charts that came without any: the synthesiser plays their rhythms.

A step author follows some sounds and ignores others, so the synthesiser misses steps and adds notes of its own.
Pitches are drawn at random and say nothing of the arrows. Holds can be heard, as long notes.
"""

from collections.abc import Iterator

import numpy as np

from course_lib.music.synth.harmony import Harmony, draw_harmony, in_octave
from course_lib.music.synth.mixer import Note, mix
from course_systems.itgpt.chart.song import Chart, Song
from course_systems.itgpt.chart.timing import BAR, SLOTS
from course_systems.itgpt.chart.tokens import HOLD, TAP, tokens_to_rows
from course_systems.itgpt.features.spectrogram import RATE

SECTION = 4 * BAR * SLOTS  # ticks for which it keeps one arrangement
LENGTHS = np.array([0.08, 0.14, 0.24, 0.4, 0.8])  # seconds; few, so that most notes are synthesised once
LEADS = ("piano", "marimba", "flute", "bass", "piano", "snare", "conga", "kick")

# A drum's patterns, each as (ticks between hits, the first tick). None of them depends on the chart.
GROOVES = {
    "kick": ((48, 0), (48, 0), (96, 0), (192, 0)),
    "snare": ((96, 48), (96, 48), (192, 96)),
    "hat": ((24, 0), (48, 24), (12, 0)),
    "shaker": ((12, 0), (24, 0)),
}


def perform(song: Song, seed: int) -> np.ndarray:
    """Samples (n,) at `RATE`, on the timing of the song's hardest chart. Each seed is another take."""
    rng = np.random.default_rng(seed)
    harmony, hardest = draw_harmony(rng), song.charts[-1]
    end = (max(chart.beats for chart in song.charts) + int(rng.integers(1, 9))) * SLOTS
    clock = hardest.timing.seconds(np.arange(end + SECTION + 1))
    counts = np.bincount(hardest.ticks // SECTION, minlength=end // SECTION + 1)
    leads, missed = rng.choice(LEADS, 3), rng.uniform(0.05, 0.3)
    notes: list[Note] = []
    for first in range(0, end, SECTION):
        energy = min(counts[first // SECTION] / np.quantile(counts, 0.8).clip(1), 1)
        part = [*_backing(first, min(first + SECTION, end), energy, hardest, harmony, clock, rng)]
        # The busier charts follow the tune, and the easier ones the accents.
        for choices, loudness in ((song.charts[-3:], 0.4), (song.charts[-2:], 0.2), (song.charts[:-2], 0.25)):
            if choices and rng.random() < 0.85:
                chart, level = choices[rng.integers(len(choices))], loudness * rng.uniform(0.4, 1.3)
                part += _line(chart, first, str(rng.choice(leads)), level, missed, harmony, clock, rng)
        gain = (0.4 + 0.6 * energy) * rng.uniform(0.8, 1.2)
        notes += [note._replace(level=gain * note.level * rng.uniform(0.6, 1)) for note in part]
    track = mix(notes, max(clock[end], 0) + 0.5, RATE)
    hiss = rng.standard_normal(len(track), dtype=np.float32) * np.float32(10 ** rng.uniform(-3.3, -2))
    return 0.9 * np.tanh(np.float32(rng.uniform(1, 5)) * (track + hiss))  # records are compressed


def _line(
    chart: Chart,
    first: int,
    voice: str,
    level: float,
    missed: float,
    harmony: Harmony,
    clock: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Note]:
    """One section of a chart's rhythm on one instrument, with some notes missing and some added."""
    pressed = chart.ticks[np.isin(tokens_to_rows(chart.tokens), (TAP, HOLD)).any(axis=1)]
    ticks = pressed[(pressed >= first) & (pressed < first + SECTION)]
    added = first + 12 * rng.integers(SECTION // 12, size=rng.binomial(len(ticks), missed / 2))
    ticks = np.union1d(ticks[rng.random(len(ticks)) > missed], added)
    lengths = np.diff(clock[ticks], append=clock[first + SECTION]) * rng.uniform(0.6, 1.2)
    for start, length in zip(clock[ticks] + rng.normal(0, 0.003, len(ticks)), lengths, strict=True):
        pitch = harmony.pitch(int(rng.integers(7, 13))) - 24 * (voice == "bass")
        yield Note(voice, start, level, pitch, LENGTHS[np.abs(LENGTHS - length).argmin()])


def _backing(
    first: int,
    end: int,
    energy: float,
    hardest: Chart,
    harmony: Harmony,
    clock: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Note]:
    """Drums, bass and chords for one section. Where the hardest chart rests, they often rest too."""
    busy = np.isin(np.arange(end // SLOTS + 1), hardest.ticks // SLOTS) | (rng.random() < 0.3)
    for voice, grooves in (GROOVES | {"bass": ((24, 0), (48, 24), (96, 0))}).items():
        if rng.random() < (0.15 + 0.75 * energy) * (0.5 if voice in ("shaker", "bass") else 1):
            gap, start = grooves[rng.integers(len(grooves))]
            level = rng.uniform(0.3, 0.8) if voice in ("kick", "snare") else rng.uniform(0.05, 0.25)
            for tick in range(first + start, end, gap):
                if busy[tick // SLOTS]:
                    root = harmony.pitch(harmony.chord(tick // (BAR * SLOTS))[0])
                    yield Note(voice, clock[tick], level, in_octave(root, 36), 0.14)
    level = rng.uniform(0.03, 0.2)
    for tick in range(first, end, BAR * SLOTS):
        for degree in harmony.chord(tick // (BAR * SLOTS)):
            yield Note("pad", clock[tick], level, in_octave(harmony.pitch(degree), 57), 1.8)
