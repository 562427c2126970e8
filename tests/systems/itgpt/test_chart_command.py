import shutil

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from course_lib.errors import CourseError
from course_lib.music.studio import studio_song
from course_lib.paths import asset
from course_systems import itgpt
from course_systems.itgpt.chart.playable import impossible_steps
from course_systems.itgpt.chart.statistics import awkward_steps
from course_systems.itgpt.simfiles.parser import simfile
from course_systems.itgpt.simfiles.reading import read_song
from course_tools.cli import app

RATE = 22_050


def chart(song, out, options="--meter 5"):
    return CliRunner().invoke(
        app, ["chart", str(song), *options.split(), "--out", str(out)], catch_exceptions=False
    )


@pytest.fixture(scope="module")
def samples():
    """Twenty seconds of music between two silences."""
    return np.pad(studio_song(0, 20, 127.31, "house").samples, 3 * RATE)


@pytest.fixture
def song(tmp_path, samples):
    soundfile.write(path := tmp_path / "Zoë - Up; Down.wav", samples, RATE)
    return path


def test_a_song_becomes_a_folder_that_reloads(song, tmp_path):
    result = chart(song, out := tmp_path / "out", "--meter 9 2 5")
    assert result.exit_code == 0 and "warning" not in result.stderr
    assert sorted(path.suffix for path in out.iterdir()) == [".html", ".sm", ".ssc", ".wav"]
    for path in [*out.glob("*.sm"), *out.glob("*.ssc")]:
        assert (out / simfile.open(str(path), strict=True).music).read_bytes() == song.read_bytes()
        made = read_song(path)
        assert (made.title, made.artist) == ("Up; Down", "Zoë")
        assert [one.meter for one in made.charts] == [2, 5, 9]
        counts = [len(one.ticks) for one in made.charts]
        assert counts[0] * 1.2 < counts[1] < counts[2] / 1.2
        for one in made.charts:
            assert one.timing.bpms[0][1] == pytest.approx(127.31, abs=0.05)
            assert impossible_steps(one.tokens) == 0 and one.seconds[0] > 3.1 and one.seconds[-1] < 23.1
    before = path.read_bytes()
    with pytest.raises(CourseError, match="already exists"):
        chart(song, out, "--meter 9 2 5 --seed 1")
    chart(song, out, "--meter 9 2 5 --overwrite")
    assert path.read_bytes() == before


def test_tags_a_given_timing_and_a_format_that_the_games_cannot_play(samples, tmp_path):
    with soundfile.SoundFile(path := tmp_path / "track.flac", "w", RATE, 2) as file:
        file.title, file.artist = "恋: #1", "<b>"
        file.write(np.stack([samples[: 8 * RATE]] * 2, axis=1))
    result = chart(path, tmp_path, "--meter 18 --bpm 127.31 --offset -3.2")
    made = read_song(tmp_path)
    assert (made.title, made.artist, made.music.name) == ("恋: #1", "<b>", "track.wav")
    assert made.charts[0].timing.offset == -3.2 and "stop at meter 14" in result.stderr
    assert soundfile.info(made.music).channels == 2 and "<b>" not in (tmp_path / "preview.html").read_text(
        "utf-8"
    )


def test_noise_gets_a_warning_and_may_be_charted_where_it_lies(tmp_path):
    soundfile.write(path := tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 6 * RATE), RATE)
    assert "no steady tempo" in chart(path, tmp_path).stderr and read_song(tmp_path).music == path


@pytest.mark.parametrize(
    ("content", "rate", "cause"),
    [
        (np.zeros(6 * RATE), RATE, "is silent"),
        (np.sin(np.arange(4 * RATE)), RATE, "at least 5 s"),
        (np.sin(np.arange(1801 * 10)), 10, "the limit is 30"),
        (b"words", 0, "is not audio"),
        (None, 0, "does not exist"),
    ],
)
def test_bad_audio_is_refused(tmp_path, content, rate, cause):
    path = tmp_path / "bad.wav"
    if content is not None:
        soundfile.write(path, content, rate) if rate else path.write_bytes(content)
    with pytest.raises(CourseError, match=f"bad.wav: .*{cause}"):
        chart(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options", ["--meter 0", "--meter 3 21", "--meter 3 -2", "--meter 3 --bpm nan", "--meter 3 --offset 0.1"]
)
def test_bad_options_are_refused(tmp_path, options):
    with pytest.raises(CourseError, match="takes"):
        chart(tmp_path / "unread.wav", tmp_path / "out", options)


def test_a_folder_of_songs_becomes_a_pack_and_a_bad_song_costs_only_itself(samples, tmp_path):
    (songs := tmp_path / "songs").mkdir()
    for name in ("One.wav", "one.flac"):
        soundfile.write(songs / name, samples[3 * RATE : 12 * RATE], RATE)
    (songs / "broken.mp3").write_text("not a song")
    (songs / "cover.jpg").write_text("not a song either")
    with pytest.raises(CourseError, match="1 of its 3 songs were skipped"):
        chart(songs, pack := tmp_path / "pack")
    assert sorted(folder.name for folder in pack.iterdir()) == ["One", "one (2)"]
    assert all(read_song(folder).charts[0].seconds[0] >= 2 for folder in pack.iterdir())


def test_meters_6_and_9_differ_and_crossovers_can_be_left_out(song, tmp_path):
    chart(song, tmp_path / "out", "--meter 2 4 6 9 11 13 --no-crossovers")
    made = read_song(tmp_path / "out").charts
    assert len(made[3].ticks) > 1.2 * len(made[2].ticks)
    assert [awkward_steps(one)[1] for one in made] == [0] * 6
    slots = {one.meter: one.difficulty for one in simfile.open(str(next(tmp_path.glob("out/*.sm")))).charts}
    assert (slots["2"], slots["13"]) == ("Beginner", "Challenge")


def test_overwriting_with_another_song_by_own_weights(samples, tmp_path):
    def descriptions():
        return {simfile.open(str(path)).charts[0].description for path in out.glob("*.s*")}

    for name in ("One.wav", "Two.flac"):
        soundfile.write(tmp_path / name, samples[3 * RATE : 9 * RATE], RATE)
    chart(tmp_path / "One.wav", out := tmp_path / "out")
    assert descriptions() == {"ITGPT 5"}
    shutil.copy(asset("weights/selection.safetensors"), weights := tmp_path / "model.safetensors")
    chart(tmp_path / "Two.flac", out, f"--meter 5 --overwrite --selection {weights}")
    assert sorted(path.name for path in out.iterdir()) == ["Two.sm", "Two.ssc", "Two.wav", "preview.html"]
    assert descriptions() == {"ITGPT with own weights 5"}
    assert "ITGPT" not in itgpt.simfile_text(read_song(out), ".sm")
