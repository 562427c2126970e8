"""`course progress`: each chapter's points, from the notebooks in a folder, and what to do next."""

import contextlib
import re
from pathlib import Path
from typing import Any

from course_lib import settings
from course_lib.classroom.outline import outline
from course_lib.classroom.registry import present_chapters
from course_lib.errors import CourseError
from course_systems.projects import PASS_MARK, PROJECTS, entries
from course_tools.students.notebooks import Notebook, chapters_in
from course_tools.students.verdicts import Verdicts, verdicts

Row = dict[str, Any]


def notebooks_in(folder: Path) -> dict[Path, str]:
    """The folder's notebooks that are chapters, each with its chapter."""
    return {notebook.path: notebook.chapter for notebook in chapters_in(folder)}


def answers_in(folder: Path) -> Path:
    return folder / (settings.answers_folder() or "my_answers")


def progress_of(folder: Path) -> dict[str, Any]:
    """Of two notebooks of one chapter, the one with more points counts, or else the newer."""
    notebooks = [one for one in chapters_in(folder) if one.chapter in present_chapters()]
    newest_first = sorted(notebooks, key=lambda one: -one.path.stat().st_mtime)
    answers = answers_in(folder)
    found, rows = verdicts(folder, answers, notebooks), {}
    for chapter in present_chapters():
        own = [_row(chapter, one, found[one.path], answers) for one in newest_first if one.chapter == chapter]
        rows[chapter] = max(own or [_row(chapter, None, {}, answers)], key=lambda row: row["points"])
    totals = {key: sum(row[key] for row in rows.values()) for key in ("points", "max_points")}
    saved = [
        (name, row) for row in rows.values() for name in row["to_do"] if (answers / f"{name}.py").exists()
    ]
    return totals | {
        "chapters": rows,
        "next": _next(rows),
        "broken": [name for name, row in saved if name in row["failing"]],
        "only_in_my_answers": [name for name, row in saved if name not in row["failing"] + row["unchecked"]],
    }


def _row(chapter: str, notebook: Notebook | None, passes: Verdicts, answers: Path) -> Row:
    worth = outline(chapter).points
    row: Row = {
        "points": sum(worth[name] for name in worth if passes.get(name)),
        "max_points": sum(worth.values()),
        "notebook": notebook.path.name if notebook else None,
        "to_do": [name for name in worth if not passes.get(name)],
        "failing": [name for name in worth if passes.get(name) is False],
        "unchecked": [name for name in worth if passes.get(name, False) is None],
    }
    row["done"] = not row["to_do"]
    if chapter in PROJECTS:
        marks = entries.marks_in(answers, chapter) or (notebook and _marks_in_the_output(notebook))
        row["project"] = {"marks": marks[0], "max_marks": marks[1]} if marks else None
        row["done"] = row["done"] and bool(marks and marks[0] >= PASS_MARK)
    return row


def _marks_in_the_output(notebook: Notebook) -> tuple[int, int] | None:
    """What `hand_in` showed, if the notebook has the weights. Those of format 1 have their marks only as printed."""
    with contextlib.suppress(CourseError):
        header = entries.header_of(entries.decoded(notebook.weights))
        steps = re.findall(r"(?m)^  ([✓·]) ", notebook.printed.rpartition("On the test data")[2])[:4]
        return header.marks or ((steps.count("✓"), len(steps)) if steps else None)
    return None


def _next(rows: dict[str, Row]) -> str | None:
    """A chapter that is half done; or else the first that is not done after the last that is."""
    names, begun = list(rows), [chapter for chapter, row in rows.items() if row["points"]]
    onward = names[names.index(begun[-1]) :] if begun else []
    return next((chapter for chapter in begun + onward + names if not rows[chapter]["done"]), None)


def advice(progress: dict[str, Any]) -> str:
    rows = progress["chapters"]

    def listed(names: list[str]) -> str:
        headings = {
            name: (chapter, one) for chapter in rows for name, one in outline(chapter).exercises.items()
        }
        first = [
            f"{name} (exercise {headings[name][1].number}, in {headings[name][0]})" for name in names[:3]
        ]
        return ", ".join(first) + (f" and {len(names) - 3} more" if names[3:] else "")

    said = [f"You have {progress['points']:g} of {progress['max_points']:g} points."]
    if broken := progress["broken"]:
        said.append(f"Passed before, but fails as it now stands: {listed(broken)}.")
    if unchecked := [name for row in rows.values() for name in row["unchecked"]]:
        said.append(f"Counts once it has passed its check as it now stands: {listed(unchecked)}.")
    if missing := progress["only_in_my_answers"]:
        said.append(f"In my_answers, but blank in your notebook as it was last saved: {listed(missing)}.")
    if (chapter := progress["next"]) is None:
        said.append("Every exercise has passed. `course demo --mine .` runs the three systems on your code.")
    elif rows[chapter]["to_do"]:
        heading = outline(chapter).exercises[rows[chapter]["to_do"][0]]
        said.append(f"Next: exercise {heading.number}, {heading.title}, in {chapter}.")
    else:
        said.append(f"Next: hand in a model that earns {PASS_MARK} marks or more, in {chapter}.")
    return " ".join(said)


def project_marks(row: Row) -> str:
    if row.get("project"):
        return "model: {marks} of {max_marks} marks".format(**row["project"])
    return "model: not handed in" if "project" in row and row["points"] else ""


def as_text(progress: dict[str, Any]) -> str:
    lines = [
        f"{'✓' if row['done'] else ' '} {chapter:24}{row['points']:4g} of {row['max_points']:<4g}{project_marks(row)}"
        for chapter, row in progress["chapters"].items()
    ]
    return "\n".join([*map(str.rstrip, lines), "", advice(progress)])


def show_progress(folder: str = ".") -> None:
    """For the start page."""
    from IPython.display import display

    from course_tools.students.start_page import table_output

    display(table_output(Path(folder)), raw=True)
