import zipfile

import numpy as np
import pytest
import yaml

from course_lib.errors import CourseError
from course_systems.itgpt.chart.tokens import jumps_and_holds
from course_systems.itgpt.data.other_games.quaver import read_quaver
from course_systems.itgpt.data.other_games.tja import read_tja

HEADER = "TITLE:Zoë\nSUBTITLE:--A band\nBPM:120\nWAVE:song.ogg\nOFFSET:-1.5\n\nCOURSE:Oni\n"
BARS = "1020 3000, // a comment, with 1111\n" * 6


def tja(folder, body=BARS, encoding="utf-8", newline="\n"):
    (path := folder / "song.tja").write_text(f"{HEADER}#START\n{body}#END\n", encoding, newline=newline)
    return path


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}, {"encoding": "utf-16"}])
def test_drum_hits_have_their_times_and_accents(tmp_path, saved):
    song = read_tja(tja(tmp_path, **saved))
    assert (song.title, song.artist, song.music) == ("Zoë", "A band", tmp_path / "song.ogg")
    (chart,) = song.charts
    assert chart.seconds == pytest.approx((1.5 + 2 * np.arange(6)[:, None] + [0, 0.5, 1]).ravel())
    assert jumps_and_holds(chart.tokens)[:, 0].tolist() == [False, False, True] * 6


def test_tricks_of_the_screen_leave_the_hits_on_the_musics_grid(tmp_path):
    body = BARS + "#BPMCHANGE 60\n#MEASURE 2/4\n1111,\n#BPMCHANGE 120\n#MEASURE 4/4\n,\n#DELAY 0.5\n5008,\n"
    (chart,) = read_tja(tja(tmp_path, body)).charts
    assert chart.timing.bpms == ((0, 120.0),)
    assert chart.seconds[-5:] == pytest.approx([13.5, 14, 14.5, 15, 18])
    assert jumps_and_holds(chart.tokens)[-1].tolist() == [False, True]


def test_only_the_hardest_branch_is_read(tmp_path):
    body = BARS + "#BRANCHSTART p,1,2\n#N\n1,\n#E\n11,\n#M\n1111,\n#BRANCHEND\n1,\n"
    assert read_tja(tja(tmp_path, body)).charts[0].seconds[-5:] == pytest.approx([13.5, 14, 14.5, 15, 15.5])


@pytest.mark.parametrize("body", ["", "1,\n", "#BPMCHANGE 0\n" + BARS, "#BPMCHANGE fast\n" + BARS])
def test_a_broken_drum_chart_is_named(tmp_path, body):
    with pytest.raises(CourseError, match=r"song\.tja: cannot be read"):
        read_tja(tja(tmp_path, body))


def test_keys_become_taps_chords_and_holds(tmp_path):
    notes = [{"Lane": 1}] + [{"StartTime": 400 * beat, "Lane": 1} for beat in range(1, 20)]
    notes += [{"StartTime": 800, "Lane": 3}, {"StartTime": 8000, "EndTime": 8400, "Lane": 2}]
    one = {"Mode": "Keys4", "Title": "A song", "AudioFile": "a.mp3", "TimingPoints": [{"Bpm": 150}]}
    with zipfile.ZipFile(path := tmp_path / "song.qp", "w") as pack:
        pack.writestr("1.qua", yaml.safe_dump(one | {"HitObjects": notes}))
        pack.writestr("2.qua", yaml.safe_dump(one | {"Mode": "Keys7"}))
        pack.writestr("a.mp3", b"sound")
    song, audio = read_quaver(path)
    (chart,) = song.charts
    assert audio == b"sound" and chart.seconds == pytest.approx(0.4 * np.arange(21))
    assert np.argwhere(jumps_and_holds(chart.tokens)).tolist() == [[2, 0], [20, 1]]


def test_a_key_chart_as_other_programs_save_it(tmp_path):
    notes = [{"StartTime": str(400 * beat), "EndTime": "0"} for beat in range(20)]
    one = {"Mode": "Keys4", "Title": None, "AudioFile": "a.mp3", "TimingPoints": [{"Bpm": "150"}]}
    (tmp_path / "1.QUA").write_text(yaml.safe_dump(one | {"HitObjects": notes}))
    (tmp_path / "._1.qua").write_bytes(b"\0\5\26\7")
    (tmp_path / "a.mp3").touch()
    song, _ = read_quaver(tmp_path)
    assert song.title == tmp_path.stem and song.charts[0].seconds == pytest.approx(0.4 * np.arange(20))
    assert not jumps_and_holds(song.charts[0].tokens).any()


def test_a_drum_chart_in_shift_jis_keeps_its_title(tmp_path):
    (path := tmp_path / "song.tja").write_text(f"TITLE:桜\nBPM:120\n#START\n{BARS}#END\n", "cp932")
    assert read_tja(path).title == "桜"


@pytest.mark.parametrize("text", ["", "a: [", "!!python/object/apply:os.getcwd []"])
def test_a_broken_key_chart_is_named(tmp_path, text):
    (tmp_path / "1.qua").write_text(text)
    with pytest.raises(CourseError, match="cannot be read as a Quaver song"):
        read_quaver(tmp_path)
