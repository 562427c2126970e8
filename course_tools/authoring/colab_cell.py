"""The cells that `course build` adds to every notebook for Colab: the set-up, and a badge that opens it there."""

from string import Template

from nbformat import NotebookNode, v4

from course_lib.classroom.notebook_file import COLAB_TAG, authored
from course_tools.authoring import repository

# This runs before the library is there, so it fetches the library and leaves the rest to `course_lib.colab`.
# It works inside a function so that no answer can come to rely on a name that only Colab has imported.
SET_UP = Template("""\
# @title On Colab, run this cell first: it installs the course. Elsewhere it does nothing.
import sys

KEEP_ON_DRIVE = False  # @param {type:"boolean"}


def set_up_colab(repository="$repository"):
    import os
    import re
    import subprocess
    from glob import glob
    from importlib import invalidate_caches, util

    from google.colab import drive, files

    if KEEP_ON_DRIVE:  # work in a folder of your Drive, which then keeps uploads, downloads and runs
        drive.mount("/content/drive")
        os.makedirs("/content/drive/MyDrive/machines-that-dance", exist_ok=True)
        os.chdir("/content/drive/MyDrive/machines-that-dance")
    if util.find_spec("course_lib") is None:
        copies = glob("machines?that?dance*.whl") + glob("machines?that?dance*.zip")
        if not copies and not repository:
            print("Upload the course: its wheel (.whl), or a zip of its repository.")
            copies = [name for name in files.upload() if name.endswith((".whl", ".zip"))]
        source = repository
        if copies:
            newest = max(copies, key=os.path.getmtime)
            source = os.path.abspath(re.sub(r" ?\\(\\d+\\)", "", newest))  # pip refuses "name (1).whl"
            os.replace(newest, source)
        if not source:
            raise RuntimeError("No .whl or .zip file was uploaded. Run this cell again, and choose one.")
        command = [sys.executable, "-m", "pip", "install", "--no-deps", source]
        pip = subprocess.run(command, capture_output=True, text=True)
        if pip.returncode:
            raise RuntimeError(f"{source} did not install. If you uploaded it, replace it.\\n{pip.stderr}")
        invalidate_caches()
    from course_lib.colab import prepare

    prepare(KEEP_ON_DRIVE)


if "google.colab" in sys.modules:
    set_up_colab()""")


def with_colab_cells(cells: list[NotebookNode], path: str) -> list[NotebookNode]:
    """The cells of the repository's notebook `path`, with a fresh set-up as the first code cell, folded away."""
    cells = authored(cells)
    folded = {"tags": [COLAB_TAG], "cellView": "form", "jupyter": {"source_hidden": True}}
    source = SET_UP.substitute(repository=repository.pip_source())
    first_code = next(index for index, cell in enumerate(cells) if cell.cell_type == "code")
    cells.insert(first_code, v4.new_code_cell(source, id="colab-set-up", metadata=folded))
    if link := repository.colab_link(path):
        badge = f"[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]({link})"
        cells.insert(0, v4.new_markdown_cell(badge, id="colab-badge", metadata={"tags": [COLAB_TAG]}))
    return cells
