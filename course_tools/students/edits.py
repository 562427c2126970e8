"""What a student has changed in a released cell, told from a hash of each line that the cell had.

`python -m course_tools.students.edits` adds the notebooks as they stand to the table of those hashes, for a release.
"""

import base64
import functools
import hashlib
import json
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from course_lib.classroom.notebook_file import COLAB_TAG, read_plain, tags
from course_lib.files import write_text
from course_lib.paths import ROOT

TABLE = ROOT / "assets/migrations/cells.json"


class Edit(NamedTuple):
    start: int  # the released lines from `start` up to `end` have become `lines`
    end: int
    lines: list[str]


def hashes(text: str) -> list[str]:
    lines = [line.rstrip().encode(errors="replace") for line in text.rstrip().splitlines()]
    return [base64.b64encode(hashlib.sha256(line).digest()[:3]).decode() if line else "" for line in lines]


@functools.cache
def _table() -> dict[str, dict[str, str]]:
    return json.loads(TABLE.read_bytes())


def released_cells(version: str) -> dict[str, list[str]]:
    """The hashes of each cell, by its id, in the notebook whose digest is `version`. None, if that was no release."""
    return {cell: lines.split(" ") for cell, lines in _table().get(version, {}).items()}


def edits(released: list[str], text: str) -> list[Edit]:
    steps = SequenceMatcher(None, released, hashes(text), autojunk=False).get_opcodes()
    lines = text.splitlines()
    return [Edit(start, end, lines[first:last]) for kind, start, end, first, last in steps if kind != "equal"]


def own_lines(released: list[str], text: str) -> str:
    """What `text` adds to the released cell, on new lines or at the end of old ones."""
    added = []
    for start, end, lines in edits(released, text):
        for line in lines:
            ends = (at for at in range(len(line), 0, -1) if set(hashes(line[:at])) & set(released[start:end]))
            added.append(line[next(ends, 0) :])
        added.append("")
    return "\n".join(added).strip()


def merged(released: list[str], mine: str, theirs: str) -> str | None:
    """The released cell with the edits of both; or None, if both have changed one line."""
    ours, others = edits(released, mine), edits(released, theirs)
    if any(
        one.start < other.end and other.start < one.end for one in ours for other in others if one != other
    ):
        return None
    untouched = dict(zip(hashes(theirs), theirs.splitlines(), strict=False))
    lines, done = [], 0
    every = others + [one for one in ours if one not in others]
    for start, end, new in sorted(every, key=lambda edit: edit[:2]):
        lines += [untouched[line] for line in released[done:start]] + new
        done = end
    return "\n".join(lines + [untouched[line] for line in released[done:]])


def record(notebooks: Path) -> None:
    table = json.loads(TABLE.read_bytes())
    for notebook in map(read_plain, sorted(notebooks.glob("*.ipynb"))):
        cells = [cell for cell in notebook["cells"] if COLAB_TAG not in tags(cell)]
        version = notebook["metadata"]["course"]["generated"]
        table[version] = {cell["id"]: " ".join(hashes(cell["source"])) for cell in cells}
    rows = [f'"{version}":{json.dumps(cells, separators=(",", ":"))}' for version, cells in table.items()]
    write_text(TABLE, "{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    record(ROOT / "notebooks")
