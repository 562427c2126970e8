import pytest

from course_lib.errors import CourseError
from course_systems.itgpt.simfiles.output_folder import write_song_folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def write(out, name, text="made", source=None):
    files = {f"{name}{kind}": lambda path: path.write_text(text) for kind in (".sm", ".ssc", ".ogg")}
    if source:
        del files[source.name]
    return write_song_folder(out, files, "<p>A page</p>\n", source or out.parent)


def contents(out):
    return {path.name: path.read_text() for path in out.iterdir() if path.name != "preview.html"}


def test_another_song_leaves_nothing_of_the_last(out):
    write(out, "One")
    assert write(out, "Two", "new") == []
    assert contents(out) == {"Two.sm": "new", "Two.ssc": "new", "Two.ogg": "new"}


@pytest.mark.parametrize("name", ["One", "Two"])
def test_what_the_user_edited_or_added_is_kept(out, name):
    write(out, "One")
    theirs = {
        "One.sm": "edited",
        "Mine.SSC": "by hand",
        "One.sm.old": "older",
        "Copy.ogg": "made",
        "bg.png": "art",
    }
    for file, text in theirs.items():
        (out / file).write_text(text)
    assert [path.name for path in write(out, name, "new")] == ["Mine.SSC.old", "One.sm.2.old"]
    assert contents(out) == {
        **{f"{name}{kind}": "new" for kind in (".sm", ".ssc", ".ogg")},
        **{"One.sm.2.old": "edited", "Mine.SSC.old": "by hand", "One.sm.old": "older"},
        **{"Copy.ogg": "made", "bg.png": "art"},
    }


@pytest.mark.parametrize("text", ["made", "the user's recording"])
def test_the_users_audio_of_the_same_name_outlives_later_songs(out, text):
    out.mkdir()
    (out / "One.ogg").write_text(text)
    write(out, "One")
    write(out, "Two", "new")
    assert [kept for name, kept in contents(out).items() if name.startswith("One")] == [text]


def test_our_copy_of_a_song_becomes_the_users_once_they_chart_it(out):
    write(out, "One")
    write(out, "One", "again", source=out / "One.ogg")
    write(out, "Two", "new")
    assert contents(out) == {"One.ogg": "made", "Two.sm": "new", "Two.ssc": "new", "Two.ogg": "new"}


def test_a_full_disk_changes_nothing(out):
    def full(path):
        raise OSError(28, "No space left on device")

    write(out, "One")
    before = contents(out)
    with pytest.raises(CourseError, match="No space"):
        write_song_folder(
            out, {"Two.sm": lambda path: path.write_text("new"), "Two.ogg": full}, "", out.parent
        )
    assert contents(out) == before
