import numpy as np
import pytest

from course_lib.music.studio import LEAD_IN, play_on_beats, studio_song
from course_systems.itgpt.features.frames import beat_frames
from course_systems.itgpt.features.onsets import audio_lag
from course_systems.itgpt.features.spectrogram import RATE, analyse
from course_systems.itgpt.tempo.pulse import STEADY, find_pulse


@pytest.mark.parametrize(("style", "bpm"), [("house", 127.313), ("pop", 103.05), ("salsa", 151.787)])
def test_an_odd_tempo_and_its_beat_are_found(style, bpm):
    song = studio_song(1, 45, bpm, style, RATE)
    mel = analyse(song.samples)[0]
    pulse = find_pulse(mel)
    octave = round(pulse.bpm / bpm)
    assert pulse.bpm / octave == pytest.approx(bpm, abs=0.02) and pulse.steadiness >= STEADY
    found = np.arange(-pulse.offset, 46, 60 / pulse.bpm)
    assert np.abs(song.beats[:, None] - found).min(axis=1).max() < 0.02
    assert audio_lag(mel, song.beats - 0.028) == pytest.approx(0.028, abs=0.005)


def test_a_drifting_tempo_and_noise_are_not_steady():
    drifting = play_on_beats(LEAD_IN + np.cumsum(np.linspace(0.52, 0.46, 90)), 45, 0, "pop", RATE).samples
    noise = np.random.default_rng(0).standard_normal(10 * RATE).astype(np.float32)
    assert all(find_pulse(analyse(samples)[0]).steadiness < STEADY for samples in (drifting, noise))


@pytest.mark.parametrize("bpm", [90, 170])
def test_a_click_has_the_same_frame_of_its_beat_at_any_tempo(bpm):
    beats = 0.5 + np.arange(5) * 60 / bpm
    samples = np.zeros(4 * RATE, dtype=np.float32)
    samples[np.round((beats + 30 / bpm) * RATE).astype(int)] = 1
    frames = beat_frames(analyse(samples)[0], beats)
    assert frames.shape == (4, 32, 80, 3) and (frames[..., 0].mean(axis=2).argmax(axis=1) == 20).all()


def test_a_splice_late_in_the_song_does_not_pull_the_tempo():
    beats = 0.5 + np.arange(300) / 3
    samples = np.random.default_rng(0).normal(0, 0.003, 101 * RATE).astype(np.float32)
    samples[np.round((beats + 0.02 * (beats > 85)) * RATE).astype(int)] = 1
    assert find_pulse(analyse(samples)[0]).bpm == pytest.approx(180, abs=0.008)
