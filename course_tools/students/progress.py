"""`course progress`: each chapter's points, marked afresh from the notebooks in a folder, and what to do next."""

import contextlib
import hashlib
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from course_lib.classroom.outline import outline
from course_lib.classroom.registry import chapters
from course_lib.classroom.statements import statements
from course_lib.errors import CourseError, warn
from course_lib.files import read_text, write_text
from course_lib.paths import ROOT
from course_tools.grading.answers import find
from course_tools.grading.reading import read_work

KEPT = ".progress.json"  # which exercises passed, by a hash of the code and its checks. It only saves time


def present_chapters() -> list[str]:
    """All of them, but in a closed lab."""
    return [chapter for chapter in chapters() if (ROOT / "notebooks" / f"{chapter}.ipynb").exists()]


def notebooks_in(folder: Path) -> dict[Path, str]:
    """The folder's notebooks that are chapters, whatever they are called, each with its chapter."""
    if not folder.is_dir():
        raise CourseError(f"{folder}: there is no such folder. Give the one that `course lab` made.")
    found = {}
    for path in sorted(folder.glob("[!.]*.ipynb")):
        try:
            found[path] = read_work(path, path.name).chapter
        except CourseError as error:
            if path.stem[:2].isdigit():  # any other is the student's own business
                warn(str(error))
    return found


def progress_of(folder: Path) -> dict[str, Any]:
    """Of two notebooks of one chapter, the one with more points counts, or else the newer."""
    notebooks = notebooks_in(folder)
    passed = _passed(folder, notebooks)
    rows: dict[str, dict[str, Any]] = {}
    for chapter in present_chapters():
        worth = outline(chapter).points
        earned = {
            path: sum(worth.get(name, 0) for name in passed[path])
            for path in passed
            if notebooks[path] == chapter
        }
        best = max(earned, key=lambda path: (earned[path], path.stat().st_mtime), default=None)
        rows[chapter] = {
            "points": earned[best] if best else 0,
            "max_points": sum(worth.values()),
            "notebook": best.name if best else None,
            "to_do": [name for name in worth if not best or name not in passed[best]],
        }
    totals = {key: sum(row[key] for row in rows.values()) for key in ("points", "max_points")}
    missing = [
        name for row in rows.values() for name in row["to_do"] if (folder / f"my_answers/{name}.py").exists()
    ]
    return totals | {"chapters": rows, "next": _next(rows), "only_in_my_answers": missing}


def _next(rows: dict[str, dict[str, Any]]) -> str | None:
    """A chapter that is half done; or else the first that is not done after the last that is."""
    names, begun = list(rows), [chapter for chapter, row in rows.items() if row["points"]]
    onward = names[names.index(begun[-1]) :] if begun else []
    return next((chapter for chapter in begun + onward + names if rows[chapter]["to_do"]), None)


def _passed(folder: Path, notebooks: dict[Path, str]) -> dict[Path, list[str]]:
    kept: dict[str, list[str]] = {}
    with contextlib.suppress(CourseError, ValueError, TypeError):
        kept = dict(json.loads(read_text(folder / KEPT)))
    keys, changed = {}, []
    for path, chapter in notebooks.items():
        code = read_work(path, path.name).code
        checks = read_text(Path(__file__).parents[1] / f"checks/ch{chapter}.py")
        keys[path] = hashlib.sha256(ascii((code, checks)).encode()).hexdigest()[:20]
        if keys[path] not in kept:
            written = statements(code)
            if any(find(name, written, ()).programs for name in outline(chapter).exercises):
                changed.append(path)
            else:
                kept[keys[path]] = []
    kept |= {keys[path]: names for path, names in _marked(changed).items()}
    with contextlib.suppress(CourseError, OSError):  # the folder may be read-only
        write_text(folder / KEPT, json.dumps({key: kept[key] for key in keys.values() if key in kept}))
    return {path: kept.get(key, []) for path, key in keys.items()}


def _marked(paths: list[Path]) -> dict[Path, list[str]]:
    """The exercises that pass, as `course grade` would judge them: an endless loop costs only its own answer."""
    if not paths:
        return {}
    from course_tools.grading.collect import Submission
    from course_tools.grading.marking import mark_all, usual_jobs
    from course_tools.grading.marks import OK
    from course_tools.grading.rules import load_rules
    from course_tools.grading.runner import Conditions

    conditions, found = Conditions(load_rules(None, 0)), {}
    submissions = [Submission(path.name, str(path), work=read_work(path, path.name)) for path in paths]
    for marks in mark_all(submissions, conditions, usual_jobs(conditions.limits)):
        if marks.status == OK:
            found[Path(marks.origin)] = [one.exercise for one in marks.outcomes if one.passed]
        else:
            warn(f"{marks.origin}: {marks.status}")
    return found


def advice(progress: dict[str, Any]) -> str:
    standing = f"You have {progress['points']:g} of {progress['max_points']:g} points."
    if missing := progress["only_in_my_answers"]:
        standing += (
            f" That leaves out {len(missing)} in my_answers that no saved notebook has: save your notebooks."
        )
    if (chapter := progress["next"]) is None:
        return f"{standing} Every exercise has passed. `course demo --mine .` runs the three systems on your code."
    heading = outline(chapter).exercises[progress["chapters"][chapter]["to_do"][0]]
    return f"{standing} Next: exercise {heading.number}, {heading.title}, in {chapter}."


def as_text(progress: dict[str, Any]) -> str:
    lines = [
        f"{' ' if row['to_do'] else '✓'} {chapter:24}{row['points']:4g} of {row['max_points']:g}"
        for chapter, row in progress["chapters"].items()
    ]
    return "\n".join([*lines, "", advice(progress)])


def as_markdown(progress: dict[str, Any]) -> str:
    def link(chapter: str, words: str) -> str:
        file = progress["chapters"][chapter]["notebook"]
        return f"[{words}]({quote(file)})" if file else words

    said = advice(progress)
    if chapter := progress["next"]:
        said = re.sub(rf"{chapter}\.$", lambda _: f"{link(chapter, chapter)}.", said)
    lines = [f"**{said}**", "", "| Chapter | Points | |", "|:--|--:|:--|"]
    for chapter, row in progress["chapters"].items():
        state = "✓" if not row["to_do"] else f"{len(row['to_do'])} to go" if row["points"] else ""
        lines.append(
            f"| {link(chapter, outline(chapter).title)} | {row['points']:g} of {row['max_points']:g} | {state} |"
        )
    return "\n".join(lines)


def show_progress(folder: str = ".") -> None:
    """For the start page."""
    from IPython.display import Markdown, display

    display(Markdown(as_markdown(progress_of(Path(folder)))))
