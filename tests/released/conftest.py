import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def stored(release, tmp_path, monkeypatch, studio_only):
    """The current folder, holding what a user of the release had stored."""
    folder = tmp_path / "stored"
    zipfile.ZipFile(Path(__file__).with_name(release) / "stored.zip").extractall(folder)
    for file in folder.glob("*.*"):
        file.write_bytes(file.read_bytes().replace(b"FOLDER", folder.as_posix().encode()))
    monkeypatch.chdir(folder)
    return folder
