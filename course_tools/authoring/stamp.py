"""Executing a solution, and the stamp that tells later whether its stored outputs still hold."""

import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from course_lib import paths, settings
from course_lib.classroom.notebook_file import COLAB_TAG, authored, digest
from course_lib.data import tiers
from course_lib.errors import CourseError
from course_lib.files import replacing
from course_systems.projects import WEIGHTS


def execute(solution: NotebookNode, chapter: str, sliders: Path | None = None) -> None:
    """Run every cell in a fresh kernel and an empty folder, with stored viewers, and stamp the notebook.

    `sliders` is the zip in which to keep its widgets' other settings, for the book.
    """
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError

    solution.cells.append(nbformat.v4.new_code_cell(f"import {__name__}\n{__name__}.report()"))
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(
            solution,
            timeout=1800,
            record_timing=False,
            store_widget_state=False,
            skip_cells_with_tag=COLAB_TAG,
            extra_arguments=[f"--ext={__package__}.sliders"] if sliders else [],
        )
        drawn = Path(folder, ".sliders.zip")
        try:
            client.execute(
                cwd=folder,
                env={
                    **os.environ,
                    "COURSE_VIEWERS": "stored",
                    "COURSE_ANSWERS": "off",
                    "COURSE_SLIDERS": str(drawn),
                },
            )
            if sliders and drawn.exists():
                with replacing(sliders) as scratch:
                    shutil.copyfile(drawn, scratch)
        except CellExecutionError as error:
            plain = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            raise CourseError(f"{chapter}: a cell failed, so nothing was written.\n{plain}") from None
    for cell in solution.cells:
        _join_streams(cell.get("outputs", []))
        if "outputs" in cell:  # students are not given our solution to a project, trained
            cell.outputs = [output for output in cell.outputs if WEIGHTS not in output.get("data", {})]
    used = json.loads(solution.cells.pop().outputs[-1].text)
    solution.metadata.language_info = {"name": "python"}
    solution.metadata.course.stamp = {
        "code": _code_hash(solution),
        "seconds": round(time.monotonic() - began),
        **used,
    }


def report() -> None:
    """Print what this kernel has used. It runs as an extra last cell, which is then removed."""
    used: dict[str, Any] = {
        "assets": {name: _asset_hash(name) for name in sorted(paths.assets_used)},
        "data": tiers.tiers_used,
        "preset": settings.preset(),
        "cpu_seconds": round(time.process_time()),
    }
    if sys.platform == "linux":
        import resource

        used["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    print(json.dumps(used))


def staleness(solution: NotebookNode) -> list[str]:
    """The reasons why a solution's stored outputs do not count; none if they do."""
    stamp = solution.metadata.course.get("stamp")
    if stamp is None:
        reasons = ["it has no stored outputs"]
    else:
        faults = {
            "its code has changed since its outputs were stored": stamp["code"] != _code_hash(solution),
            "its outputs are from a smoke run": stamp["preset"] == "smoke",
            "its outputs are from studio data": "studio" in stamp["data"].values(),
            "some cells have not been run": any(
                cell.get("execution_count", 0) is None for cell in authored(solution.cells)
            ),
        } | {f"assets/{name} has changed": old != _asset_hash(name) for name, old in stamp["assets"].items()}
        reasons = [reason for reason, present in faults.items() if present]
    return [f"{reason}. Run `course build --execute` on it, with the recordings." for reason in reasons]


def _join_streams(outputs: list[NotebookNode]) -> None:
    """Printed text arrives in pieces that depend on timing. Join the pieces that follow one another."""
    for index in range(len(outputs) - 1, 0, -1):
        earlier, later = outputs[index - 1], outputs[index]
        if earlier.output_type == later.output_type == "stream" and earlier.name == later.name:
            earlier.text += outputs.pop(index).text


def _code_hash(notebook: NotebookNode) -> str:
    return digest([cell for cell in notebook.cells if cell.cell_type == "code"])


def _asset_hash(name: str) -> str:
    path = paths.ROOT / "assets" / name
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else "missing"
