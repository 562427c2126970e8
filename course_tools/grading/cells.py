"""A handed-in notebook's cells, with their pictures and saved outputs. Whoever marks a written answer sees these."""

import base64
import contextlib
import hashlib
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from course_lib.classroom.notebook_file import tags

Pictures = dict[str, bytes]  # by file name, which is a hash of the contents
PICTURE = "attachment:"  # in Markdown, what comes before that name
LARGEST_PICTURE = 10 * 2**20  # bytes
LONGEST_OUTPUT = 3000  # characters of a cell's saved output
# By how a file starts. There is no SVG, which can hold scripts.
_KINDS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}
_IMG = re.compile(r"<img\b[^<>]*?\bsrc=[\"']([^\"'<>]*)[\"'][^<>]*>")
_INLINE = re.compile(r"data:image/[\w.+-]+;base64,([\w+/=]*)")  # how Colab keeps a pasted picture
_ATTACHED = re.compile(r"\(<?attachment:((?:[^()<>\n\"]|\(\d+\)){1,300}?)>?(?: \"[^\"\n]*\")?\)")
_ROUTINE = re.compile(
    r"^(?:[✓✗] |Your code: |Yours in the cells before: |Reference: |It can also call on |\d+ exercises?, about ).*\n?",
    re.MULTILINE,
)


@dataclass
class Cell:
    text: str
    is_code: bool
    written: str = ""  # the question that it was made to hold the answer to
    saved: str = ""  # its outputs, as Markdown
    given: bool = False  # its id says that it came with the chapter
    answers: set[str] = field(default_factory=set)  # the questions whose answer it turned out to be part of


def read_cell(cell: dict[str, Any], pictures: Pictures) -> Cell:
    """The cell. Its pictures go into `pictures`, and its Markdown names them."""
    text = _text(cell["source"])
    given = bool(re.fullmatch(r"cell-\d+", str(cell.get("id") or cell["metadata"].get("id"))))
    written = str(cell["metadata"].get("question", "1")) * ("written" in tags(cell))
    if str(cell["cell_type"]).strip().casefold() == "code":
        saved = []
        with contextlib.suppress(AttributeError, TypeError):  # damaged outputs cost no mark
            for output in [] if text.startswith("check(") else cell.get("outputs", []):
                saved.append(_output(output, pictures))
        shown = "\n\n".join(filter(None, saved))
        return Cell(text, True, written, shown[: 2 * LONGEST_OUTPUT], given)

    def attached(found: re.Match[str]) -> str:
        with contextlib.suppress(KeyError, TypeError, AttributeError, StopIteration):
            bundle = cell["attachments"].get(found[1]) or cell["attachments"][unquote(found[1])]
            return f"({_keep(next(iter(bundle.values())), pictures)})"
        return f"({PICTURE}missing)"

    text = _ATTACHED.sub(attached, _IMG.sub(r"![](\1)", text))
    text = _INLINE.sub(lambda found: _keep(found[1], pictures), text)
    return Cell(text, False, written, given=given)


def _output(output: dict[str, Any], pictures: Pictures) -> str:
    data = output.get("data", {})
    if still := data.get("image/png") or data.get("image/jpeg"):
        return f"![A saved figure]({_keep(still, pictures)})"
    if "text/markdown" in data:
        return _text(data["text/markdown"])[:LONGEST_OUTPUT]
    if "ename" in output:
        text = f"{output['ename']}: {output.get('evalue')}"
    else:
        text = data.get("text/plain") or (output.get("text", "") if output.get("name") != "stderr" else "")
    text = _ROUTINE.sub("", _text(text)).strip("\n")[-LONGEST_OUTPUT:]
    stands_for_a_viewer = len(data) > 1 and "\n" not in text
    return "" if not text.strip() or stands_for_a_viewer else "~~~~~~\n" + text + "\n~~~~~~"


def _keep(encoded: str | list[str], pictures: Pictures) -> str:
    with contextlib.suppress(ValueError):
        content = base64.b64decode("".join(encoded))
        for start, kind in _KINDS.items():
            if content.startswith(start) and len(content) <= LARGEST_PICTURE:
                name = f"{hashlib.sha256(content).hexdigest()[:20]}.{kind}"
                pictures[name] = content
                return PICTURE + name
    return f"{PICTURE}missing"


def _text(lines: str | list[str]) -> str:
    return "".join(lines).encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
