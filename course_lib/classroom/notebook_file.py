"""Reading and writing notebook files. nbformat takes over a second to import, so only what needs it does that."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from course_lib.errors import CourseError
from course_lib.files import read_text, write_text

if TYPE_CHECKING:
    from nbformat import NotebookNode

FORMAT_VERSION = 1  # of the course's cell tags and metadata
COLAB_TAG = "colab"  # marks the cells that `course build` adds for Colab


def read_notebook(path: Path) -> NotebookNode:
    """A notebook, which need not be valid in every detail: editors strip metadata and duplicate cell ids."""
    import nbformat

    content = read_plain(path)
    with _faults(path):
        return nbformat.v4.to_notebook(content)


def read_plain(path: Path) -> dict[str, Any]:
    """The same as plain dictionaries, in format 4. Each cell has its type, metadata, and source as one string."""
    text = read_text(path)
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise CourseError(
            f"{path}: it has git's conflict markers (<<<<<<<) in it. Resolve the merge, and save it again."
        )
    with _faults(path):
        content = json.loads(text)
        if "worksheets" in content:  # format 3 or older
            import nbformat

            content = nbformat.convert(nbformat.reader.reads(text), 4)
        return {
            **content,
            "metadata": dict(content.get("metadata") or {}),
            "cells": _with_defaults(content["cells"]),
        }


@contextmanager
def _faults(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception:  # nbformat's errors share no base class
        raise CourseError(
            f"{path}: it is cut off, or is not a Jupyter notebook. Save it again as .ipynb."
        ) from None


def _with_defaults(cells: list[dict]) -> list[dict]:
    return [
        {
            "cell_type": "raw",
            **cell,
            "metadata": cell["metadata"] if isinstance(cell.get("metadata"), dict) else {},
            "source": "".join(cell.get("source") or ""),
        }
        for cell in cells
    ]


def as_text(notebook: NotebookNode) -> str:
    import nbformat

    return nbformat.writes(notebook) + "\n"


def write_notebook(path: Path, notebook: NotebookNode) -> None:
    write_text(path, as_text(notebook))


def tags(cell: Mapping[str, Any]) -> list[str]:
    found = cell["metadata"].get("tags")
    return found if isinstance(found, list) else []


def authored(cells: list[NotebookNode]) -> list[NotebookNode]:
    """The cells that make up the chapter itself: all but those for Colab."""
    return [cell for cell in cells if COLAB_TAG not in tags(cell)]


def digest(cells: list[NotebookNode]) -> str:
    """A hash of the authored cells' text."""
    return hashlib.sha256(json.dumps([cell.source for cell in authored(cells)]).encode()).hexdigest()[:16]
