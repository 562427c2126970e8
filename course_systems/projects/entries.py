"""An entry: the safetensors file in which a project's model is handed in. Reading one runs nothing, and needs no torch.

Its header has the code that builds and runs the model, and the marks that `hand_in` showed. Format 1 had no header,
and lived only in a notebook's output.
"""

import base64
import contextlib
import hashlib
import json
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, deserialize

from course_lib.errors import CourseError
from course_systems.projects import MOST_WEIGHTS, PROJECTS

FORMAT_VERSION = 2
SUFFIX = ".safetensors"
LARGEST = 8 * MOST_WEIGHTS + 1_000_000  # bytes: every weight in 64 bits, and a header

Programs = dict[str, tuple[list[str], str]]  # by exercise: statements to run, and the one that is the answer


class Header(BaseModel):
    format: int = 1
    chapter: str = ""
    written: float = 0.0  # seconds since 1970
    preset: str = ""  # that the model was sized by
    programs: Programs = {}  # the student's answers, as they stood
    marks: tuple[int, int] | None = None  # earned and possible, for the start page. A grader never reads them


def metadata_for(header: Header, weights: bytes) -> dict[str, str]:
    """What to save beside `weights`, which are a safetensors file so far without any metadata."""
    text = header.model_dump_json()
    return {"entry": text, "sha256": _digest(text, weights)}


def header_of(content: bytes) -> Header:
    """The header of an entry that is whole."""
    try:
        metadata = _metadata(content)
        header = Header.model_validate_json(metadata.get("entry", "{}"))
        digest = _digest(metadata.get("entry", ""), content)
    except (ValueError, RecursionError, SafetensorError):
        raise CourseError("its weights are damaged or cut short") from None
    if metadata and header.format <= FORMAT_VERSION and digest != metadata.get("sha256"):
        raise CourseError("its weights are not as `hand_in` wrote them")
    return header


def chapter_of(content: bytes) -> str:
    """The project that a file says it is for, even if the rest of it is damaged. Nothing, if it is no entry."""
    try:
        chapter = Header.model_validate_json(_metadata(content).get("entry", "{}")).chapter
    except (ValueError, RecursionError):
        return ""
    return chapter if chapter in PROJECTS else ""


def newest(chapter: str, output: str, files: list[bytes]) -> str:
    """In base64, the last whole entry for `chapter`, of that in a notebook's `output` and a student's `files`."""

    def age(text: str) -> float:
        try:
            return -header_of(decoded(text)).written
        except CourseError:
            return float("inf")

    own = [encoded(content) for content in files if chapter_of(content) == chapter]
    return min(filter(None, [output, *own]), key=age, default="")


def marks_in(folder: Path, chapter: str) -> tuple[int, int] | None:
    """The marks, earned and possible, that `hand_in` last showed for the entry in `folder`."""
    with contextlib.suppress(OSError, CourseError):
        return header_of((folder / f"{chapter}{SUFFIX}").read_bytes()).marks
    return None


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise CourseError("its weights are damaged or cut short") from None


def _metadata(content: bytes) -> dict[str, str]:
    """safetensors reads metadata only from a path. It is in the JSON that follows the JSON's own length."""
    match json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]):
        case {"__metadata__": dict(metadata)}:
            return metadata
    return {}


def _digest(header: str, content: bytes) -> str:
    digest = hashlib.sha256(str(header).encode())
    for name, tensor in sorted(deserialize(content)):
        digest.update(repr((name, tensor["dtype"], tensor["shape"])).encode() + tensor["data"])
    return digest.hexdigest()
