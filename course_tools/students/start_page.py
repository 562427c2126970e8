"""The notebook that JupyterLab opens on. While it is in view, its table asks the server for the latest points."""

import contextlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt

from course_lib.classroom.notebook_file import read_notebook, write_notebook
from course_lib.classroom.outline import outline
from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_tools.students.progress import advice, progress_of, project_marks

START = "start.ipynb"
ROUTE = "course/progress"
_TITLE = "# Machines That Dance\n\nOpen a chapter, fill in its blanks"
_WELCOME = f"""{_TITLE}, and run the check below each. An answer that passes is saved in `my_answers/`, \
and later chapters run on it. This table follows your notebooks as you save them."""
_SHOW = "from course_tools.students.progress import show_progress\n\nshow_progress()"


def as_markdown(progress: dict[str, Any]) -> str:
    def link(chapter: str, words: str) -> str:
        file = progress["chapters"][chapter]["notebook"]
        return f"[{words}]({quote(file)})" if file else words

    said = advice(progress)
    if chapter := progress["next"]:
        said = re.sub(rf"{chapter}\.$", lambda _: f"{link(chapter, chapter)}.", said)
    lines = [f"**{said}**", "", "| Chapter | Points | |", "|:--|--:|:--|"]
    for chapter, row in progress["chapters"].items():
        left = f"{len(row['to_do'])} to go" if row["points"] and row["to_do"] else ""
        state = " · ".join(filter(None, ["✓" if row["done"] else left, project_marks(row)]))
        lines.append(
            f"| {link(chapter, outline(chapter).title)} | {row['points']:g} of {row['max_points']:g} | {state} |"
        )
    return "\n".join(lines)


def as_html(markdown: str) -> str:
    return MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown)


def table_output(folder: Path) -> dict[str, str]:
    """A cell's output. Other editors than JupyterLab show the table as it was when the cell ran."""
    markdown = as_markdown(progress_of(folder))
    script = Path(__file__).with_suffix(".js").read_text("utf-8").replace("ROUTE", ROUTE)
    html = f'<div class="course-progress">{as_html(markdown)}</div><script>{script}</script>'
    return {"text/markdown": markdown, "text/html": html}


def write_start_page(folder: Path) -> bool:
    """Cells that the student has added stay. Returns False if a notebook of their own has the page's name."""
    from nbformat import sign, v4

    path = folder / START
    kernel = read_notebook(next((ROOT / "notebooks").glob("*.ipynb"))).metadata.kernelspec
    cells = [
        v4.new_markdown_cell(_WELCOME),
        v4.new_code_cell(_SHOW, metadata={"jupyter": {"source_hidden": True}}),
    ]
    try:
        page = (
            read_notebook(path)
            if path.exists()
            else v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        )
    except CourseError:
        return False
    tables = [cell for cell in page.cells if cell.cell_type == "code" and cell.source.strip() == _SHOW]
    if not tables:
        return False
    tables[0].outputs = [v4.new_output("display_data", table_output(folder))]
    for cell in page.cells:
        if cell.source.startswith(_TITLE) and cell.source.endswith("save your notebooks and run the cell."):
            cell.source = _WELCOME
    write_notebook(path, page)
    # JupyterLab runs the table's script only in a trusted notebook. Others' HTML must not be trusted with it.
    others = [output for cell in page.cells if cell is not tables[0] for output in cell.get("outputs", [])]
    if all(set(output.get("data", {})) <= {"text/plain", "image/png"} for output in others):
        with contextlib.suppress(OSError):  # Jupyter's own folder may be read-only
            sign.NotebookNotary().sign(read_notebook(path))
    return True
