"""Writing a song's folder, so that nothing of an earlier run stays and nothing of the user's is lost.

The preview ends with a fingerprint of each file that was written beside it. A file that still has its fingerprint
is ours to replace or delete. Any other is the user's, and is renamed if it is in the way.
"""

import filecmp
import hashlib
import itertools
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from course_lib.files import read_bytes, replacing
from course_systems.itgpt.simfiles.folders import simfiles_in

PREVIEW = "preview.html"
RECORD = "<!-- course chart, format 1, wrote: {} -->\n"

Writer = Callable[[Path], object]  # writes a file's contents to the path that it is given


def write_song_folder(folder: Path, files: Mapping[str, Writer], preview: str, source: Path) -> list[Path]:
    """Write `files` and the `preview`. Returns the new names of the user's files that were in the way.

    `source` is the audio or the simfile that was charted. It is left alone, even if an earlier run put it there.
    """
    ours = [path for path in _unchanged_outputs(folder) if not path.samefile(source)]
    with ExitStack() as together:  # nothing changes until every file is whole
        drafts = {}
        for name, write in files.items():
            drafts[folder / name] = together.enter_context(replacing(folder / name))
            write(drafts[folder / name])

        # The games read one simfile from a folder, so one of another name is in the way too.
        in_the_way = {*simfiles_in(folder), *drafts}
        theirs = sorted(path for path in in_the_way if path.is_file() and path not in ours)
        same = [path for path in theirs if path in drafts and filecmp.cmp(path, drafts[path], False)]
        fingerprints = [_fingerprint(path.name, draft) for path, draft in drafts.items() if path not in same]
        page = preview + RECORD.format(" ".join(fingerprints))
        together.enter_context(replacing(folder / PREVIEW)).write_text(page, encoding="utf-8", newline="\n")

        for path in ours:
            path.unlink()
        return [_set_aside(path) for path in theirs if path not in same and path.exists()]


def is_our_preview(path: Path) -> bool:
    return RECORD.partition("{}")[0].encode() in read_bytes(path)


def _unchanged_outputs(folder: Path) -> list[Path]:
    """The files that the last run wrote into `folder`, and that nobody has changed since."""
    if not (folder / PREVIEW).is_file():
        return []
    record = read_bytes(folder / PREVIEW).rstrip().rpartition(b"\n")[2]
    candidates = [path for path in folder.iterdir() if path.suffix in (".sm", ".ssc", ".ogg", ".wav")]
    return [
        path for path in candidates if path.is_file() and _fingerprint(path.name, path).encode() in record
    ]


def _fingerprint(name: str, contents: Path) -> str:
    """Of the name too, since a copy under another name is the user's doing."""
    return hashlib.sha256(os.fsencode(name) + read_bytes(contents)).hexdigest()


def _set_aside(path: Path) -> Path:
    """Rename a file to NAME.old, which the games pass over."""
    names = itertools.chain(
        [f"{path.name}.old"], (f"{path.name}.{number}.old" for number in itertools.count(2))
    )
    return path.rename(next(free for name in names if not (free := path.with_name(name)).exists()))
