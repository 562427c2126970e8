import numpy as np
import pytest

from course_systems.itgpt.chart.timing import beats_within
from course_systems.itgpt.features.spectrogram import RATE, analyse
from course_systems.itgpt.timing import CLOSE, find_timing, through
from tests.systems.itgpt.drums import CASES, beats_at, drum_track


@pytest.mark.parametrize("case", CASES)
def test_the_written_beats_are_the_drummers(case):
    tempo, off_beat = CASES[case]
    beats = beats_at(tempo, 60)
    timing, sure = find_timing(analyse(drum_track(beats, off_beat))[0])
    found = timing.beat_times(beats_within(timing, beats[-1]))
    misses = np.abs(beats[:-1, None] - found).min(axis=1)
    assert sure and (misses < 0.035).mean() >= 0.95
    assert len(found) == pytest.approx(len(beats), abs=5), "the tempo was doubled"
    assert (len(timing.bpms) > 1) == (tempo(10) != tempo(40))


def test_noise_has_no_sure_timing():
    noise = 0.1 * np.random.default_rng(0).standard_normal(30 * RATE, dtype=np.float32)
    assert not find_timing(analyse(noise)[0]).sure


def test_a_given_tempo_is_kept_whatever_the_song_does():
    mel = analyse(drum_track(beats_at(CASES["a change from 128 to 140"][0], 45)))[0]
    assert find_timing(mel, 128.0).timing.bpms == ((0, 128.0),)


def test_jittery_beats_with_one_change_need_few_tempos():
    beats = beats_at(lambda time: 120 if time < 20 else 132, 40) - 0.5
    timing = through(beats + np.random.default_rng(0).uniform(-0.004, 0.004, len(beats)))
    assert [round(bpm) for _, bpm in timing.bpms] == [120, 132]
    assert np.abs(timing.beat_times(len(beats) - 1) - beats).max() < 2 * CLOSE
