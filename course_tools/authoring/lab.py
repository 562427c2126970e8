"""`course lab`: a working copy of the student notebooks, kept up to date, with a start page."""

import itertools
from pathlib import Path
from typing import Any

from course_lib.classroom.notebook_file import digest, read_notebook, tags, write_notebook
from course_lib.errors import CourseError
from course_lib.files import read_text, write_text
from course_lib.migrations.imports import upgrade_imports
from course_lib.paths import ROOT

START = "start.ipynb"
_WIDGET = "application/vnd.jupyter.widget-view+json"
_WELCOME = """# Machines That Dance

Open a chapter, fill in its blanks, and run the check below each. An answer that passes is saved in `my_answers/`, \
and later chapters run on it. To bring this table up to date, save your notebooks and run the cell."""
_SHOW = "from course_tools.students.progress import show_progress\n\nshow_progress()"


def copy_notebooks(folder: Path) -> list[Path]:
    """Put in `folder` each chapter that it lacks, and return those. A file that is there is never touched."""
    copied = []
    for original in sorted((ROOT / "notebooks").glob("*.ipynb")):
        target = folder / original.name
        if not target.exists():
            write_text(target, read_text(original))
            copied.append(target)
    return copied


def offer_mended(folder: Path) -> dict[Path, Path]:
    """For each copy whose chapter has changed since, write the new one beside it, with the answers carried over.

    Returns the new file for each old one. A copy in which nothing was written or run is simply replaced.
    """
    offered = {}
    for original in sorted((ROOT / "notebooks").glob("*.ipynb")):
        names = (f"{original.stem} (version {number}).ipynb" for number in itertools.count(2))
        paths = list(
            itertools.takewhile(
                Path.exists, (folder / name for name in itertools.chain([original.name], names))
            )
        )
        try:
            new, copies = read_notebook(original), [read_notebook(path) for path in paths]
        except CourseError:
            continue  # `course progress` names a damaged notebook
        made = [copy.metadata.get("course") for copy in copies]
        if not made or not all(isinstance(one, dict) and one.get("generated") for one in made):
            continue  # it is not a copy that we made
        if any(one["generated"] == new.metadata.course.generated or "released_from" in one for one in made):
            continue
        old = copies[-1]
        if digest(old.cells) == made[-1]["generated"] and not any(cell.get("outputs") for cell in old.cells):
            write_text(paths[-1], read_text(original))
        else:
            offered[paths[-1]] = folder / f"{original.stem} (version {len(paths) + 1}).ipynb"
            write_notebook(offered[paths[-1]], _with_answers(new, paths[-1]))
    return offered


def _with_answers(new: Any, old: Path) -> Any:
    """The chapter `new`, with the code and the written answers of the notebook in `old`."""
    from course_lib.classroom.finding import given_code, own_code
    from course_lib.classroom.outline import outline
    from course_lib.classroom.statements import statements
    from course_tools.grading.answers import find
    from course_tools.grading.reading import read_work

    work, chapter = read_work(old, old.name), new.metadata.course.chapter
    cells = [upgrade_imports(code) for code in work.code]
    notebook, written = statements(cells), iter(work.written)
    given = {one.source for one in given_code(chapter)}
    own = {one.source for one in own_code(chapter, notebook)} - given
    for cell in new.cells:
        if "exercise" in tags(cell):
            name = cell.metadata.exercise
            found = find(name, notebook, set(outline(chapter).exercises) - {name})
            if found.answers:  # one that is wrong, or does not even parse, is still the student's work
                needed = [
                    one for one in next(iter(found.programs), []) if one in own and one != found.answers[0]
                ]
                home = next((code for code in reversed(cells) if found.answers[0] in code), found.answers[0])
                at_home = {one.source for one in statements([home])}
                cell.source = "\n\n\n".join([*(one for one in needed if one not in at_home), home])
        elif "written" in tags(cell):
            cell.source = next(written, "") or cell.source
    return new


def write_start_page(folder: Path) -> bool:
    """The page that JupyterLab opens on. Returns False if the student has a notebook of their own by that name."""
    from nbformat import v4

    from course_tools.students.progress import as_markdown, progress_of

    path = folder / START
    try:
        if path.exists() and {cell.source for cell in read_notebook(path).cells} - {_WELCOME, _SHOW, ""}:
            return False
    except CourseError:
        return False
    table = v4.new_output("display_data", {"text/markdown": as_markdown(progress_of(folder))})
    cell = v4.new_code_cell(_SHOW, outputs=[table], metadata={"jupyter": {"source_hidden": True}})
    kernel = read_notebook(next((ROOT / "notebooks").glob("*.ipynb"))).metadata.kernelspec
    write_notebook(
        path, v4.new_notebook(cells=[v4.new_markdown_cell(_WELCOME), cell], metadata={"kernelspec": kernel})
    )
    return True


def without_widgets(model: dict[str, Any], **_: Any) -> None:
    """JupyterLab calls this as it saves. A widget dies with its kernel, and would reopen as "model not found"."""
    for cell in model["content"]["cells"] if model.get("type") == "notebook" else ():
        for output in cell.get("outputs", ()):
            if output.get("data", {}).pop(_WIDGET, None):
                output["data"]["text/plain"] = "Run this cell again to bring back its viewer or its sliders."
