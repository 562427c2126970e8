"""The copy of a song that goes beside its charts, and the song's name."""

import errno
import wave

import numpy as np
import pytest
import soundfile

from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.music.audio import encode_audio, load_audio
from course_systems.itgpt.simfiles.audio import convert_for_game, game_suffix, title_and_artist

RATE = 22_050
TONE = 0.5 * np.sin(np.arange(RATE) / 8)


def test_only_what_the_games_start_in_time_is_copied(tmp_path):
    path, (ogg, mp3) = tmp_path / "song", (encode_audio(TONE, RATE, kind) for kind in ("ogg", "mp3"))
    for content, suffix in [(ogg, ".ogg"), (ogg + encode_audio(TONE, RATE, "ogg"), None), (mp3, None)]:
        path.write_bytes(content)
        assert game_suffix(path) == suffix
    convert_for_game(path, tmp_path / "game.wav")
    np.testing.assert_allclose(soundfile.read(tmp_path / "game.wav")[0], load_audio(path, RATE), atol=1e-4)


def test_a_centre_channel_reaches_both_sides(tmp_path):
    soundfile.write(tmp_path / "surround.flac", np.outer(TONE, np.eye(6)[2]), RATE)
    convert_for_game(tmp_path / "surround.flac", tmp_path / "game.wav")
    left, right = soundfile.read(tmp_path / "game.wav")[0].T
    assert np.array_equal(left, right) and left.std() > 0.1


def test_an_id3v1_tag_is_latin_1(tmp_path):
    tag = b"TAG" + "Café Olé".encode("latin-1").ljust(30, b"\0") + "Zoë".encode("latin-1").ljust(95, b"\0")
    (tmp_path / "song.mp3").write_bytes(encode_audio(TONE, RATE, "mp3") + tag)
    assert title_and_artist(tmp_path / "song.mp3") == ("Café Olé", "Zoë")


def test_a_full_disk_is_a_message_and_leaves_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    soundfile.write(song := tmp_path / "song.flac", TONE, RATE)
    monkeypatch.setattr(wave.Wave_write, "writeframesraw", full)
    with pytest.raises(CourseError, match="game.wav.*No space"), replacing(tmp_path / "game.wav") as scratch:
        convert_for_game(song, scratch)
    assert list(tmp_path.iterdir()) == [song]
