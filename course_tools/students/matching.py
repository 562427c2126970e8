"""Which cells of a student's notebook came with the chapter, and which cell of a newer chapter each has become."""

import re
from collections.abc import Collection

from nbformat import NotebookNode

from course_lib.classroom.notebook_file import tags
from course_lib.classroom.outline import WRITTEN_HEADING
from course_tools.students.edits import hashes

ALIKE = 0.4  # the share of their words, or of their lines, that two cells must have in common


def cell_id(cell: NotebookNode) -> str:
    """Colab keeps it in the metadata."""
    return str(cell.get("id") or cell.metadata.get("id") or "")


def origins(cells: list[NotebookNode], released: dict[str, list[str]]) -> dict[int, list[str]]:
    """For each of `cells` that came with the chapter, its lines' hashes as they were. It may have lost its id."""
    scores = {
        (index, name): (cell_id(cell) == name) + _overlap(lines, set(released[name]) - {""})
        for index, cell in enumerate(cells)
        for lines in [set(hashes(cell.source)) - {""}]
        for name in released
    }
    return {index: released[name] for index, name in _paired(scores).items()}


def counterparts(
    old: list[NotebookNode], new: list[NotebookNode], given: dict[int, list[str]], exercises: Collection[str]
) -> dict[int, int]:
    """For each cell of `old` that has one, its place in `new`. `given` has the `origins` of the chapter's own."""
    old_roles, new_roles = _roles(old, exercises), _roles(new, exercises)
    new_words, new_lines = (
        [_words(new, at, role) for at, role in enumerate(new_roles)],
        [hashes(cell.source) for cell in new],
    )
    scores = {}
    for index, role in enumerate(old_roles):
        ordinary, words = role in ("code", "markdown"), _words(old, index, role)
        for at in range(len(new)) if index in given or not ordinary else ():
            if new_roles[at] == role:
                certain = not ordinary or given[index] == new_lines[at]
                scores[index, at] = certain + _overlap(words, new_words[at])
    return _paired(scores)


def _roles(cells: list[NotebookNode], exercises: Collection[str]) -> list[str]:
    """An exercise's name, "question", "written", "begin", or else the cell's type."""
    roles = []
    for cell in cells:
        if cell.cell_type == "code":
            roles.append("begin" if re.search(r"(?m)^begin\(", cell.source) else "code")
        elif "written" in tags(cell):
            roles.append("written")
        else:
            roles.append("question" if WRITTEN_HEADING.search(cell.source) else "markdown")
    if "written" not in roles and "question" in roles[:-1]:  # an editor has stripped the tags
        below = roles.index("question") + 1
        roles[below] = "written" if roles[below] == "markdown" else roles[below]
    code = {index: cell for index, cell in enumerate(cells) if cell.cell_type == "code"}
    for name in exercises:
        tagged = [index for index, cell in code.items() if cell.metadata.get("exercise") == name]
        defining = [index for index, cell in code.items() if re.search(rf"(?m)^def {name}\b", cell.source)]
        for index in (tagged or defining)[:1]:
            roles[index] = f"exercise {name}"
    return roles


def _words(cells: list[NotebookNode], index: int, role: str) -> set[str]:
    """A written answer is known by its question."""
    asked = (cell.source for cell in reversed(cells[:index]) if WRITTEN_HEADING.search(cell.source))
    text = next(asked, "") if role == "written" else cells[index].source
    return set(re.findall(r"\w+", text))


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _paired(scores: dict) -> dict:
    """The best pairs first, with neither side used twice."""
    pairs: dict = {}
    for one, other in sorted(scores, key=lambda pair: -scores[pair]):
        if scores[one, other] >= ALIKE and one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs
