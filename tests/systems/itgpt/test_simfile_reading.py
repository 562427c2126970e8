import numpy as np
import pytest

from course_lib.errors import CourseError
from course_systems.itgpt.chart.playable import impossible_steps
from course_systems.itgpt.chart.timing import Timing
from course_systems.itgpt.data.corpus import chart_songs, recorded_songs
from course_systems.itgpt.data.takes import recorded_take
from course_systems.itgpt.simfiles.parser import simfile
from course_systems.itgpt.simfiles.reading import read_pack, read_song

BAR = "1000\n0100\n0010\n0001"


def sm(tags="#BPMS:0=120;", notes=BAR, title="Song"):
    return f"#TITLE:{title};\n{tags}\n#NOTES:\n dance-single:\n :\n Easy:\n 3:\n 0,0,0,0,0:\n{notes}\n;\n"


def ssc(song_tags, chart_tags):
    chart = f"#NOTEDATA:;\n#STEPSTYPE:dance-single;\n#METER:5;\n{chart_tags}\n#NOTES:\n{BAR}\n;\n"
    return f"#VERSION:0.83;\n#TITLE:Song;\n{song_tags}\n{chart}"


@pytest.fixture
def read(tmp_path):
    def read(content, name="song.sm"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_song(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Café Señor", "cp1252"),
        ("Pokémon", "cp1252"),
        ("恋は戦争の表ソング", "cp932"),  # two of its characters end in the byte of a backslash
        ("恋は戦争", "utf-8-sig"),
        ("Zoë", "utf-16"),
    ],
)
def test_titles_survive_their_encoding(read, title, encoding):
    song = read(sm(title=title).replace("\n", "\r\n").encode(encoding))
    assert song.title == title and song.charts[0].tokens.tolist() == [1, 4, 16, 64]


@pytest.mark.parametrize(
    "content",
    [
        sm("#CDTITLE:JUNK;\n#BPMS:0=120;").encode().replace(b"JUNK", b"\x81\x00\xff\x8d\xfe\x90"),
        sm("#ARTIST:One; Two;;\n;#BPMS:0=120;") + ";",
        sm("#ARTIST:no semicolon\n#bpms:0.000=120.000,\n;\n#STOPS:\n;#OFFSET:;"),
        sm(notes="// a comment\n 1000 \n\n0100\n0010\n0001\n,\n"),
        sm(notes="1M00\n01F0\nK010\n000L"),
    ],
)
def test_untidy_files_give_the_same_steps(read, content):
    (chart,) = read(content).charts
    assert chart.tokens.tolist() == [1, 4, 16, 64] and chart.meter == 3
    assert chart.seconds == pytest.approx([0, 0.5, 1, 1.5])


@pytest.mark.parametrize(
    ("notes", "tokens"),
    [
        ("4000\n0100\n3000\nM000", [2, 4, 3]),
        ("2000\n0300\n0010\n0000", [1, 16]),
        ("2000\n2000\n3000\n3000", [1, 2, 3]),
    ],
)
def test_holds_come_out_matched(read, notes, tokens):
    (chart,) = read(sm(notes=notes)).charts
    assert chart.tokens.tolist() == tokens and impossible_steps(chart.tokens) == 0


@pytest.mark.parametrize(
    ("tags", "seconds"),
    [
        ("#OFFSET:-0.25;#BPMS:0=120,2=60;", {0: 0.25, 1: 0.75, 2: 1.25, 3: 2.25}),
        ("#BPMS:0=60;#STOPS:1=0.5;#DELAYS:1=0.25;", {0: 0, 1: 1.25, 2: 2.75, 3: 3.75}),
        ("#BPMS:0=60;#WARPS:1=2;", {0: 0, 3: 1}),
        ("#BPMS:0=60;#WARPS:1=2;#STOPS:1=0.5;#DELAYS:1=0.25;", {0: 0, 1: 1.25, 3: 1.75}),
        ("#BPMS:0=60,0.5=-60,1.5=60;", {0: 0, 3: 1}),
        ("#BPMS:0=60;#STOPS:1=-1.5;", {0: 0, 1: 1, 3: 1.5}),
        ("#BPMS:0=60;#FAKES:1=1;", {0: 0, 2: 2, 3: 3}),
    ],
)
def test_timing_by_hand(read, tags, seconds):
    (chart,) = read(sm(tags)).charts
    assert dict(zip(chart.ticks // 48, chart.seconds, strict=True)) == pytest.approx(seconds)
    assert (np.diff(chart.timing.seconds(np.arange(400))) >= 0).all()


@pytest.mark.parametrize(
    ("chart_tags", "last"),
    [
        ("", 5),
        ("#STOPS:;", 4),
        ("#BPMS:;#OFFSET:;", 5),
        ("#BPMS:0=120;", 2.5),
        ("#BPMS:0=120;#OFFSET:0;", 1.5),
    ],
)
def test_a_chart_may_have_its_own_timing(read, chart_tags, last):
    song = read(ssc("#OFFSET:-1;#BPMS:0=60;#STOPS:1=1;", chart_tags), "song.ssc")
    assert song.charts[0].seconds[-1] == pytest.approx(last)


def test_a_tempo_change_on_a_triplet_lands_on_its_tick(read):
    timing = read(sm("#BPMS:0=60,1000.333=120;")).charts[0].timing
    assert timing.seconds(np.array([48_016, 48_064])) == pytest.approx([1000 + 1 / 3, 1000 + 5 / 6], abs=1e-7)


def test_a_folder_prefers_its_ssc_and_finds_its_music_in_any_case(tmp_path):
    (tmp_path / "a.sm").write_text(sm())
    (tmp_path / "b.SSC").write_text(ssc("#BPMS:0=60;#MUSIC:Song.MP3;", ""))
    for name in ("._b.ssc", "intro.ogg", "song.mp3"):
        (tmp_path / name).write_bytes(b"\0")
    song = read_song(tmp_path)
    assert song.charts[0].meter == 5 and song.music.samefile(tmp_path / "song.mp3")


@pytest.mark.parametrize(
    "content",
    [
        "",
        "\0\1",
        sm(""),
        sm("#BPMS:0=fast;"),
        sm("#BPMS:0=nan;"),
        sm(notes="0000"),
        "#NOTES:a;",
    ],
)
def test_a_broken_file_is_named(read, content):
    with pytest.raises(CourseError, match="song.sm"):
        read(content)


def test_a_pack_skips_and_names_a_broken_song(tmp_path, capsys):
    for name, text in {"good": sm(), "bad": sm("")}.items():
        (tmp_path / "pack" / name).mkdir(parents=True)
        (tmp_path / "pack" / name / "song.sm").write_text(text)
    assert [song.title for song in read_pack(tmp_path)] == ["Song"]
    assert "bad" in capsys.readouterr().err


def test_times_agree_with_the_simfile_package():
    from simfile.timing import Beat, TimingData
    from simfile.timing.engine import TimingEngine

    rng = np.random.default_rng(0)
    for _ in range(10):
        starts = [np.sort(rng.choice(np.arange(1, 40), 3, replace=False)).tolist() for _ in range(4)]
        values = [rng.integers(60, 300, 3), rng.integers(1, 9, 3) / 8, rng.integers(1, 9, 3) / 8, [2, 1, 3]]
        bpms, *others = [list(zip(*pair, strict=True)) for pair in zip(starts, values, strict=True)]
        events = dict(zip(("BPMS", "STOPS", "DELAYS", "WARPS"), [[(0, 100), *bpms], *others], strict=True))
        tags = "".join(f"#{tag}:{','.join(f'{b}={v}' for b, v in pairs)};" for tag, pairs in events.items())
        engine = TimingEngine(TimingData(simfile.loads("#VERSION:0.83;" + tags)))
        in_ticks = [tuple((48 * beat, value) for beat, value in pairs) for pairs in events.values()]
        ours = Timing(in_ticks[0], 0.0, *in_ticks[1:]).seconds(24 * np.arange(90))
        assert ours == pytest.approx([engine.time_at(Beat(half, 2)) for half in range(90)])


def test_the_recorded_charts_are_split_by_song(recordings):
    splits = [chart_songs(split) for split in ("train", "validation", "test")]
    assert [len(songs) for songs in splits] == [25, 3, 4]
    assert sum(len(song.charts) for songs in splits for song in songs) == 160
    assert len(read_song(recordings / "charts/stepmania5/Springtime").charts) == 5
    assert read_song(recordings / "songs/rustmania/Mu").music.name == "Mu.ogg"


def test_the_late_song_is_found_out(recordings):
    (stella,) = recorded_songs("validation")
    assert recorded_take(stella).lag == pytest.approx(0.028, abs=0.004)


TIDY = "#BPMS:0=120;\n#NOTES:dance-single:me:Easy:3:0:\n1000\n0100\n,\n0010\n0001\n;"


@pytest.mark.parametrize(
    ("old", "new", "seconds", "warning"),
    [
        ("\n,\n", "\n,,\n", [0, 1, 2, 3], ""),
        ("0:\n", "0:\n,\n", [0, 1, 2, 3], ""),
        ("\n,\n", "\n,\n,\n", [0, 1, 4, 5], ""),
        ("#BPMS", "#STOPS:-1=0.5;#BPMS", [0.5, 1.5, 2.5, 3.5], ""),
        ("0100", "01[3]00", [0, 1, 2, 3], ""),
        ("0100", "01Y0", [0, 1, 2, 3], "01Y0"),
        ("0100", "01001", [0, 1, 2, 3], "01001"),
        ("#BPMS", "#STOPS:0,4=1;#BPMS", [0, 1, 2, 4], "'0'"),
        ("Easy:3", "Easy:3+", [0, 1, 2, 3], "'+'"),
        ("#NOTES", "#NOTES:dance-single:Hard:7:0:1111;\n#NOTES", [0, 1, 2, 3], "six fields"),
    ],
)
def test_a_stray_item_costs_no_more_than_in_the_games(tmp_path, capsys, old, new, seconds, warning):
    (tmp_path / "song.sm").write_text(TIDY.replace(old, new))
    [chart] = read_song(tmp_path).charts
    assert chart.seconds == pytest.approx(seconds) and chart.meter == 3 and len(set(chart.tokens)) == 4
    said = capsys.readouterr().err
    assert warning in said and bool(said) == bool(warning)
