"""Carrying a student's work into a newer chapter: answers, edits, cells of their own, pictures and weights.

A cell that they never touched gives way to the new one. Their own cells follow the cell that they followed before.
"""

import ast
import builtins
import copy
import re
from collections import defaultdict

from nbformat import NotebookNode, v4

from course_lib.classroom.finding import needed_by
from course_lib.classroom.notebook_file import authored, tags
from course_lib.classroom.outline import WRITTEN_HEADING, outline
from course_lib.classroom.statements import statements
from course_lib.migrations.imports import upgrade_imports
from course_systems.projects import WEIGHTS
from course_tools.students.edits import hashes, merged, own_lines, released_cells
from course_tools.students.matching import cell_id, counterparts, origins

NOTE = "carried-note"  # the tag of a cell that says what was done. The next version drops it
_MAGIC = "pass  # magic: "


def with_the_work_of(old: NotebookNode, chapter: NotebookNode) -> NotebookNode:
    """A copy of the new `chapter`, with all that the student has put into `old`."""
    new, name = copy.deepcopy(chapter), chapter.metadata.course.chapter
    cells = [cell for cell in authored(old.cells) if not _is_ours(cell)]
    released = released_cells(old.metadata.course.generated)
    given = origins(cells, released) if released else _given_by_id(cells)
    places = counterparts(cells, new.cells, given, outline(name).exercises)

    following: dict[int, list[NotebookNode]] = defaultdict(list)  # by the new cell that they follow
    place = 0
    for index, cell in enumerate(cells):
        place = places.get(index, place)
        target = new.cells[place] if index in places else None
        if given.get(index) != hashes(cell.source):
            following[place] += _carry(cell, given.get(index), target)
        if target is not None and _holds_weights(cell):
            target.outputs = cell.outputs
        elif _holds_weights(cell) and given.get(index) == hashes(cell.source):
            following[place].append(_own(cell))

    if reworded := _reworded(cells, given, name):
        at = next(at for at, cell in enumerate(new.cells) if reworded in cell.source)
        following[at - 1].append(_note("The written question below has been reworded since you answered it."))
    new.cells = [one for at, cell in enumerate(new.cells) for one in [cell, *following[at]]]
    new.cells = _with_what_they_need(new.cells, chapter, cells)
    return new


def _is_ours(cell: NotebookNode) -> bool:
    return NOTE in tags(cell) or cell.source.startswith("# @title On Colab") or not cell.source.strip()


def _reworded(cells: list[NotebookNode], given: dict[int, list[str]], chapter: str) -> str:
    """Today's words for the chapter's written question, if the student has answered it in others."""
    answered = any(
        given.get(index) != hashes(cell.source)
        for index, cell in enumerate(cells)
        if "written" in tags(cell) or WRITTEN_HEADING.search(cell.source)
    )
    text = "\n".join(cell.source for cell in cells)
    return next((one.text for one in outline(chapter).written if answered and one.text not in text), "")


def _given_by_id(cells: list[NotebookNode]) -> dict[int, list[str]]:
    """For a notebook from between two releases. Its prose is taken to be untouched, and its code to be all edited."""
    return {
        index: hashes(cell.source) if cell.cell_type == "markdown" and "written" not in tags(cell) else []
        for index, cell in enumerate(cells)
        if re.fullmatch(r"cell-\d+", cell_id(cell))
    }


def _carry(cell: NotebookNode, released: list[str] | None, target: NotebookNode | None) -> list[NotebookNode]:
    """Put the student's `cell` into its counterpart `target`, and return the cells that must follow that."""
    if target is not None and {"exercise", "written"} & set(tags(target)):
        target.source = _own(cell).source
        if cell.get("attachments"):
            target.attachments = cell.attachments
        return []
    if cell.cell_type != "code":
        added = own_lines(released, cell.source) if released else cell.source
        return [_own(cell, added)] if added else []
    if target is None:
        return [_own(cell)]
    if hashes(cell.source) == hashes(target.source):
        return []
    if released and (both := merged(released, cell.source, target.source)) and _parses(both):
        target.source = _upgraded(both)
        return []
    mine, theirs = statements([_upgraded(cell.source)]), statements([target.source])
    if re.search(r"(?m)^begin\(", target.source):  # the course's imports come with the cells that need them
        known = {one.source for one in theirs}
        added = "\n".join(
            one.source for one in mine if one.source not in known and "course_" not in one.source
        )
        return [_own(cell, added)] if added else []
    if released and all(one.binds <= {name for own in mine for name in own.binds} for one in theirs):
        note = "<details><summary>The cell above is yours. The chapter's own has changed to this.</summary>"
        note += f"\n\n```python\n{target.source}\n```\n\n</details>"
        target.source = _upgraded(cell.source)
        return [_note(note)]
    return [
        _note("The chapter's cell above has changed. Yours follows: keep the one that you want."),
        _own(cell),
    ]


def _with_what_they_need(
    cells: list[NotebookNode], chapter: NotebookNode, old: list[NotebookNode]
) -> list[NotebookNode]:
    """Before each of the student's cells, what it took from the old chapter and the new one has not defined."""
    earlier = statements([_upgraded(cell.source) for cell in old if cell.cell_type == "code"])
    given = {cell.source for cell in chapter.cells}
    own = statements([cell.source for cell in cells if cell.cell_type == "code" and cell.source not in given])
    defined = {*dir(builtins), *outline(chapter.metadata.course.chapter).exercises}
    defined.update(name for one in own for name in one.binds)
    result = []
    for cell in cells:
        code = statements([cell.source]) if cell.cell_type == "code" else []
        defined.update(name for one in code for name in one.binds)
        wanted: set[int] = set()
        for statement in code if cell.source not in given else ():
            if statement in earlier:
                at = earlier.index(statement)
                called = len(earlier) if statement.kind == "definition" else at
                wanted.update(set(needed_by("", at, called, earlier, defined)) - {at})
        if wanted:
            lines = [earlier[at].source for at in sorted(wanted)]
            result.append(
                v4.new_code_cell("\n".join(["# From the earlier chapter, for your cell below.", *lines]))
            )
            defined.update(name for at in wanted for name in earlier[at].binds)
        result.append(cell)
    return result


def _own(cell: NotebookNode, source: str = "") -> NotebookNode:
    """The cell, with a new id and none of the course's metadata."""
    if cell.cell_type == "code":
        kept = v4.new_code_cell(_upgraded(source or cell.source))
        kept.outputs = [] if source else cell.get("outputs") or []
        return kept
    kept = (v4.new_markdown_cell if cell.cell_type == "markdown" else v4.new_raw_cell)(source or cell.source)
    if cell.get("attachments"):
        kept.attachments = cell.attachments
    return kept


def _note(text: str) -> NotebookNode:
    return v4.new_markdown_cell(text, metadata={"tags": [NOTE]})


def _holds_weights(cell: NotebookNode) -> bool:
    return any(WEIGHTS in output.get("data", {}) for output in cell.get("outputs") or [])


def _without_magics(code: str) -> str:
    return re.sub(r"(?m)^([ \t]*)(?=!\w|%%?[a-z])", rf"\1{_MAGIC}", code)


def _upgraded(code: str) -> str:
    return upgrade_imports(_without_magics(code)).replace(_MAGIC, "")


def _parses(code: str) -> bool:
    try:
        ast.parse(_without_magics(code))
    except (SyntaxError, ValueError):
        return False
    return True
