"""`chart` and `dance` hear the same beat, and give the same warning."""

import pytest
from typer.testing import CliRunner

from course_lib.music.audio import save_audio
from course_lib.music.synth.random_songs import random_babble, random_song
from course_lib.music.three_windows import RATE
from course_lib.music.tracker import UNSURE
from course_tools.cli import app


@pytest.fixture(params=["chart", "dance"])
def run(request, tmp_path):
    def command(samples):
        save_audio(song := tmp_path / "song.wav", samples, RATE)
        options = {
            "chart": ["--meter", "3", "--out", tmp_path / "out"],
            "dance": ["--out", tmp_path / "out.bvh"],
        }
        result = CliRunner().invoke(app, [request.param, str(song), *map(str, options[request.param])])
        assert result.exit_code == 0, result.output
        return result

    return command


def test_a_fast_song_keeps_its_tempo(run):
    song = random_song(1_000_003, 12, RATE, "drum and bass")
    result = run(song.samples)
    printed = float(result.stdout.split(" BPM")[0].split()[-1])
    assert (
        printed == pytest.approx(60 / (song.beats[1] - song.beats[0]), abs=1) and UNSURE not in result.stderr
    )


def test_speech_gets_a_warning(run):
    assert UNSURE in run(random_babble(1_000_001, 8, RATE).samples).stderr
