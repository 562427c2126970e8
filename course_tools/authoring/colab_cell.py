"""The cells that `course build` adds to every notebook for Colab: the set-up, and a badge that opens it there."""

import hashlib
import tomllib
from pathlib import Path
from string import Template

from nbformat import NotebookNode, v4

from course_lib.classroom.notebook_file import COLAB_TAG, authored, tags
from course_lib.paths import DISTRIBUTION, ROOT
from course_tools.authoring import repository

# This runs before the library is there, so it fetches the library and leaves the rest to `course_lib.colab`.
# It works inside a function so that no answer can come to rely on a name that only Colab has imported.
# Drive keeps each version's wheel, and each lab's, in a folder of its own. A lab knows its wheel by its hash.
SET_UP = Template("""\
# @title On Colab, run this cell first: it installs the course. Elsewhere it does nothing.
import sys

KEEP_ON_DRIVE = True  # @param {type:"boolean"}


def set_up_colab(wheel="$wheel", sha="$sha", address="$address"):
    import contextlib, glob, hashlib, importlib.util, os, pathlib, shutil, subprocess, tempfile  # noqa: E401
    from google.colab import drive, files

    if KEEP_ON_DRIVE:
        with contextlib.suppress(Exception):  # access may be declined
            drive.mount("/content/drive")
    kept, copy = f"/content/drive/MyDrive/machines-that-dance/wheels/{sha or wheel.split('-')[1]}", None
    if not importlib.util.find_spec("course_lib") or (sha and "course_lib" not in sys.modules):
        def newest(names):
            ours = [n for n in names if n.endswith((".whl", ".zip")) and (sha or ".post" not in n)]
            ours = [n for n in ours if hashlib.sha256(pathlib.Path(n).read_bytes()).hexdigest().startswith(sha)]
            return max(ours, key=os.path.getmtime, default=None)
        found = newest(glob.glob("/content/machines?that?dance*") + glob.glob(f"{kept}/*"))
        if not (found or address or print(f"Upload {wheel}") or (found := newest(files.upload()))):
            raise RuntimeError(f"That is not this notebook's {wheel}. Run this cell again, and choose that.")
        copy = found and shutil.copy(found, f"{tempfile.mkdtemp()}/{wheel if '.whl' in found else 'course.zip'}")
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--force-reinstall", copy or address]
        if (pip := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise RuntimeError(f"{found or address} did not install. If you uploaded it, delete it.\\n{pip.stderr}")
        importlib.invalidate_caches()
    importlib.import_module("course_lib.colab").set_up(KEEP_ON_DRIVE, pathlib.Path(kept), copy)


if "google.colab" in sys.modules:
    set_up_colab()""")


def set_up_source() -> str:
    """The cell of the repository's notebooks, which take any copy of this version of the course."""
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    wheel = f"{DISTRIBUTION.replace('-', '_')}-{version}-py3-none-any.whl"
    return SET_UP.substitute(wheel=wheel, sha="", address=repository.pip_source())


def pin_wheel(notebook: NotebookNode, wheel: Path) -> None:
    """Have a lab's notebook install `wheel` on Colab, and no other."""
    sha = hashlib.sha256(wheel.read_bytes()).hexdigest()[:16]
    for cell in notebook.cells:
        if COLAB_TAG in tags(cell) and cell.cell_type == "code":
            cell.source = SET_UP.substitute(wheel=wheel.name, sha=sha, address="")


def with_colab_cells(cells: list[NotebookNode], path: str) -> list[NotebookNode]:
    """The cells of the repository's notebook `path`, with a fresh set-up as the first code cell, folded away."""
    cells = authored(cells)
    folded = {"tags": [COLAB_TAG], "cellView": "form", "jupyter": {"source_hidden": True}}
    first_code = next(index for index, cell in enumerate(cells) if cell.cell_type == "code")
    cells.insert(first_code, v4.new_code_cell(set_up_source(), id="colab-set-up", metadata=folded))
    if link := repository.colab_link(path):
        badge = f"[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]({link})"
        cells.insert(0, v4.new_markdown_cell(badge, id="colab-badge", metadata={"tags": [COLAB_TAG]}))
    return cells
