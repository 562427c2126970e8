"""The releases whose users' files record.py has stored."""

import json
import zipfile
from pathlib import Path

RELEASES = ["3c0ee7e", "022a207"]  # the oldest first


def expected(release):
    """What each stored model computed, and how each stopped run would have ended, by their folders."""
    with zipfile.ZipFile(Path(__file__).with_name(release) / "stored.zip") as archive:
        return json.loads(archive.read("expected.json"))
