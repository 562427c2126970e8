"""Taking the answers out of a lab: the references, solutions and rubrics from its wheel, and its last hints."""

import json
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

from nbformat import NotebookNode

from course_lib.classroom.notebook_file import as_text, tags
from course_lib.classroom.outline import HEADING
from course_lib.classroom.sources import exercise_sources, without_references
from course_tools.authoring.package import write_wheel

_HINT = re.compile(r"\s*<details>\s*<summary>\s*Hint\b.*?</details>", re.DOTALL)
_SHIPPED = "course_lib/shipped"


def close_notebook(cells: list[NotebookNode], chapter: str, lab: Sequence[str], own: Collection[str]) -> None:
    """Drop each exercise's last hint, but in the instructor's `own`, and have the notebook do without references."""
    for index, cell in enumerate(cells):
        if "exercise" in tags(cell) and cell.metadata.exercise not in own:
            start = max(at for at in range(index) if HEADING.search(cells[at].source))
            for brief in reversed(cells[start:index]):
                if hints := list(_HINT.finditer(brief.source)):
                    brief.source = brief.source[: hints[-1].start()] + brief.source[hints[-1].end() :]
                    break
    first = next(
        cell for cell in cells if cell.cell_type == "code" and re.search(r"(?m)^begin\(", cell.source)
    )
    first.source += (
        "\n\n# This lab is closed: where the text says that a reference stands in, none does.\n"
        "from course_tools.release.in_closed_lab import closed_lab\n\n"
        f'closed_lab("{chapter}", others={json.dumps([other for other in lab if other != chapter])})'
    )


def close_wheel(wheel: Path, folder: Path, notebooks: dict[str, NotebookNode], withheld: list[str]) -> Path:
    """Write into `folder` the same wheel, with only the lab's notebooks and without the references of `withheld`."""
    with zipfile.ZipFile(wheel) as archive:
        files = {
            name: archive.read(name)
            for name in archive.namelist()
            if not name.startswith((f"{_SHIPPED}/solutions/", f"{_SHIPPED}/notebooks/"))
        }
    for chapter, notebook in notebooks.items():
        files[f"{_SHIPPED}/notebooks/{chapter}.ipynb"] = as_text(notebook).encode()
    for module in {exercise_sources()[name].module for name in withheld}:
        path = f"{module.replace('.', '/')}.py"
        files[path] = without_references(files[path].decode(), withheld).encode()

    # pip keeps what it has if the version is the same, and that may be last week's lab or the whole course.
    project, version = wheel.name.split("-")[:2]
    own = f"{version}.post{zlib.crc32(' '.join(withheld).encode()) % 10**6}"
    files = {name.replace(f"{project}-{version}.", f"{project}-{own}."): files[name] for name in files}
    about = f"{project}-{own}.dist-info/METADATA"
    fields = (
        files[about].decode().partition("\n\n")[0]
    )  # what follows is the README, which may show an answer
    files[about] = (re.sub(r"(?m)^Version: .*", f"Version: {own}", fields) + "\n").encode()
    return write_wheel(folder, f"{project}-{own}", files)
