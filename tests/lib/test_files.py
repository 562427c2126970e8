import pytest

from course_lib.errors import CourseError
from course_lib.files import decode, read_text

TEXT = "Søren Lund\n# coding: latin-1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_unicode_is_read_exactly(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(("\ufeff" + TEXT.replace("\n", newline)).encode(encoding))
    assert decode(tmp_path / "a") == (TEXT, False)


@pytest.mark.parametrize("text", ["", "ø", "✓✗→ ░▒▓ §¶", TEXT])
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, caplog, text):
    (tmp_path / "a").write_bytes(text.encode())
    assert read_text(tmp_path / "a") == text and not caplog.records


def test_a_guess_is_called_one(tmp_path):
    (tmp_path / "a").write_bytes(TEXT.encode("cp1252"))
    assert decode(tmp_path / "a").guessed
    assert decode(tmp_path / "a", likely=["cp1252"]) == (TEXT, True)


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(bytes(range(256)) * 9)
    with pytest.raises(CourseError, match="not a text file"):
        read_text(tmp_path / "a")
