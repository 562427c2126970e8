"""Finding the songs in a pack, and a song's files in its folder."""

import os
from pathlib import Path

AUDIO_SUFFIXES = (".ogg", ".mp3", ".wav", ".flac")


def song_folders(folder: Path) -> list[Path]:
    """Every folder that holds a simfile, from `folder` down. Links are followed, and each folder comes once."""
    found: dict[Path, Path] = {}
    for place, below, _ in os.walk(folder, followlinks=True):
        if Path(place).resolve() in found:
            below.clear()
        found.setdefault(Path(place).resolve(), Path(place))
        below.sort()
    return sorted(place for place in found.values() if simfiles_in(place))


def simfiles_in(folder: Path) -> list[Path]:
    """A folder's simfiles, `.ssc` first, without the `._` companions that macOS leaves."""
    files = [path for path in sorted(folder.iterdir()) if not path.name.startswith("._")]
    return [path for suffix in (".ssc", ".sm") for path in files if path.suffix.lower() == suffix]


def music_file(folder: Path, named: str) -> Path | None:
    """The file that #MUSIC names, in any case of letters; or else the folder's first audio file."""
    if (folder / named.strip()).suffix.lower() in AUDIO_SUFFIXES and (folder / named.strip()).is_file():
        return folder / named.strip()
    audio = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in AUDIO_SUFFIXES]
    return min(audio, key=lambda path: path.name.lower() != named.strip().lower(), default=None)
