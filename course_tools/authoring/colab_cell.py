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
    import contextlib, hashlib, importlib.metadata, importlib.util, os, pathlib, shutil, subprocess  # noqa: E401
    from google.colab import drive, files

    home = pathlib.Path("/content/drive/MyDrive/machines-that-dance")
    if KEEP_ON_DRIVE:
        with contextlib.suppress(Exception):  # access may be declined
            drive.mount("/content/drive")
            home.mkdir(parents=True, exist_ok=True)
            os.chdir(home)
    origins = [one.read_text("direct_url.json") for one in importlib.metadata.distributions(name=wheel.split("-")[0])]
    if not importlib.util.find_spec("course_lib") or sha not in str(origins):
        def fits(file):
            kind = file.suffix in (".whl", ".zip") and (sha or ".post" not in file.name)
            return kind and hashlib.sha256(file.read_bytes()).hexdigest().startswith(sha)
        kept = pathlib.Path("wheels", sha or wheel.split("-")[1]).absolute()
        found = [*filter(fits, [*pathlib.Path("/content").glob("machines?that?dance*"), *kept.glob("*")])]
        if not found and not address:
            print(f"Upload {wheel}, which came with this notebook.")
            if not (found := [*filter(fits, map(pathlib.Path, files.upload()))]):
                raise RuntimeError(f"That is not this notebook's {wheel}. Run this cell again, and choose that.")
        if found:
            kept.mkdir(parents=True, exist_ok=True)
            newest = max(found, key=os.path.getmtime)
            address = shutil.move(newest, kept / (wheel if newest.suffix == ".whl" else "course.zip"))
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--force-reinstall", str(address)]
        if (pip := subprocess.run(command, capture_output=True, text=True)).returncode:
            if found:
                os.replace(address, f"{address}.bad")
            raise RuntimeError(f"{address} did not install. Run this cell again, with a fresh copy.\\n{pip.stderr}")
        importlib.invalidate_caches()
    importlib.import_module("course_lib.colab").prepare(home.resolve() == pathlib.Path.cwd())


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
