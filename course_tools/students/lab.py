"""`course lab`: a working copy of the student notebooks, kept up to date."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from course_lib.classroom.notebook_file import digest, read_notebook, read_plain, write_notebook
from course_lib.errors import CourseError
from course_lib.files import read_text, write_text
from course_lib.paths import ROOT

OFFERED = (
    ".offered.json"  # the version of each chapter that the folder has been given, so that it is given once
)
FORMAT_VERSION = 1
_WIDGET = "application/vnd.jupyter.widget-view+json"


def copy_notebooks(folder: Path) -> list[Path]:
    """Put in `folder` each chapter that it lacks, and return those. A file that is there is never touched."""
    copied = []
    for original in sorted((ROOT / "notebooks").glob("*.ipynb")):
        if not _copies(folder, original):
            write_text(folder / original.name, read_text(original))
            copied.append(folder / original.name)
    return copied


def offer_newer(folder: Path) -> dict[Path, Path]:
    """For each copy whose chapter has changed since, write the new one beside it, with the student's work in it.

    Returns the new file for each old one. A copy in which nothing was written or run is simply replaced.
    """
    offered, given = {}, _given(folder)
    for original in sorted((ROOT / "notebooks").glob("*.ipynb")):
        current, copies = _made(read_plain(original))["generated"], _copies(folder, original)
        try:
            made = {path: _made(read_plain(path)) for path in copies.values()}
        except CourseError:
            continue  # `course progress` names a damaged notebook
        if given.get(original.stem) == current or any("released_from" in one for one in made.values()):
            continue  # an instructor's lab stays as it was set
        older = [path for path, one in made.items() if one.get("generated") not in (None, current)]
        worked = [path for path in made if made[path].get("generated") and _has_work(path)]
        if older and worked and set(worked) <= set(older):
            from course_tools.students.carrying import with_the_work_of

            latest = max(reversed(worked), key=lambda path: path.stat().st_mtime)
            offered[latest] = folder / f"{original.stem} (version {max(copies) + 1}).ipynb"
            write_notebook(offered[latest], with_the_work_of(read_notebook(latest), read_notebook(original)))
        elif older and not worked:
            write_text(older[-1], read_text(original))
        if older and worked:
            given[original.stem] = current
            write_text(folder / OFFERED, json.dumps({"format": FORMAT_VERSION, "chapters": given}))
    return offered


def _copies(folder: Path, original: Path) -> dict[int, Path]:
    """The chapter's notebooks in `folder`, by version."""
    pattern = re.compile(rf"{original.stem}(?: \(version (\d+)\))?\.ipynb")
    found = {
        int(named[1] or 1): path for path in folder.glob("*.ipynb") if (named := pattern.fullmatch(path.name))
    }
    return dict(sorted(found.items()))


def _made(notebook: dict[str, Any]) -> dict[str, Any]:
    made = notebook["metadata"].get("course")
    return made if isinstance(made, dict) else {}


def _has_work(path: Path) -> bool:
    notebook = read_notebook(path)
    ran = any(cell.get("outputs") for cell in notebook.cells)
    return ran or digest(notebook.cells) != notebook.metadata.course.generated


def _given(folder: Path) -> dict[str, str]:
    with contextlib.suppress(
        CourseError, ValueError, TypeError, KeyError
    ):  # at worst, a chapter is offered again
        return dict(json.loads(read_text(folder / OFFERED))["chapters"])
    return {}


def without_widgets(model: dict[str, Any], **_: Any) -> None:
    """JupyterLab calls this as it saves. A widget dies with its kernel, and would reopen as "model not found"."""
    for cell in model["content"]["cells"] if model.get("type") == "notebook" else ():
        for output in cell.get("outputs", ()):
            if output.get("data", {}).pop(_WIDGET, None):
                output["data"]["text/plain"] = "Run this cell again to bring back its viewer or its sliders."
