import zipfile
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/stored.zip"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    """The folder that record.py filled from a release."""
    return request.param


@pytest.fixture
def stored(release, tmp_path, monkeypatch, studio_only):
    """The current folder, holding what a user of the release had stored."""
    folder = tmp_path / "stored"
    zipfile.ZipFile(release / "stored.zip").extractall(folder)
    for file in folder.glob("grades*.*"):
        file.write_bytes(file.read_bytes().replace(b"FOLDER", folder.as_posix().encode()))
    monkeypatch.chdir(folder)
    return folder
