"""Finding an answer among a notebook's statements, with the others that it needs."""

import builtins
import functools
import re
from collections.abc import Collection
from typing import NamedTuple

from course_lib.classroom.outline import outline
from course_lib.classroom.statements import Statement, statements

_WRITES_A_MODULE = re.compile(r"open\('(\w+)\.py', '[wa]'\)\.write\(")  # as `statements` spells %%writefile


class Reading(NamedTuple):
    program: list[str]  # statements to run in order
    answer: str  # the one of them that is the answer


@functools.cache
def _chapter_code(chapter: str) -> list[Statement]:
    return statements(outline(chapter).code)


def given_code(chapter: str) -> list[Statement]:
    """The chapter's own imports, definitions and constants, for a student who has deleted or broken one."""
    return set_up(_chapter_code(chapter))


def set_up(code: list[Statement]) -> list[Statement]:
    """The imports, definitions and constants among `code`."""
    return [
        statement
        for statement in code
        if statement.kind in ("import", "definition")
        or (statement.binds and all(map(str.isupper, statement.binds)))
    ]


def own_code(chapter: str, notebook: list[Statement]) -> list[Statement]:
    """The statements that the student has written or changed."""
    return not_among(_chapter_code(chapter), notebook)


def not_among(code: list[Statement], notebook: list[Statement]) -> list[Statement]:
    given = {statement.source for statement in code}
    return [statement for statement in notebook if statement.source not in given]


def checked_by(statement: Statement) -> str:
    """The exercise that this statement checks, if it is a call of `check`."""
    call = re.match(r"check\('(\w+)'[,)]", statement.source)
    return call[1] if call else ""


def readings(name: str, notebook: list[Statement], given: Collection[str]) -> list[Reading]:
    """The answer to the exercise `name`, unless it is blank or broken. The names in `given` are the caller's to supply.

    A notebook can be read in more than one way: as its last definition that is not blank, and as what the
    exercise's last check saw, with the notebook run from the top. The likeliest reading comes first.
    """
    written = [
        index for index, one in enumerate(notebook) if name in one.binds and not one.blank and not one.error
    ]
    if not written:
        return []
    functions = [index for index in written if notebook[index].kind == "definition"]
    latest, end = (functions or written)[-1], len(notebook)  # a later variable may have borrowed the name
    places = [(latest, end), (written[-1], end)]
    checks = [index for index, statement in enumerate(notebook) if checked_by(statement) == name]
    if checks and (earlier := [index for index in written if index < checks[-1]]):
        places.insert(0 if earlier[-1] == latest else 1, (earlier[-1], checks[-1]))

    found: list[Reading] = []
    for answer, moment in dict.fromkeys(places):
        program = [notebook[index].source for index in needed_by(name, answer, moment, notebook, given)]
        if all(program != other.program for other in found):
            found.append(Reading(program, notebook[answer].source))
    return found


def with_own_modules(program: list[str], notebook: list[Statement]) -> list[str]:
    """`program`, after the `%%writefile` cells that make modules, if it imports one of those."""
    writes = [(found[1], one.source) for one in notebook if (found := _WRITES_A_MODULE.match(one.source))]
    text = "\n".join(program)
    imports_one = any(re.search(rf"\b(?:from|import) {module}\b", text) for module, _ in writes)
    return [source for _, source in writes if imports_one] + program


def needed_by(
    name: str, answer: int, called: int, notebook: list[Statement], given: Collection[str]
) -> list[int]:
    """The statements that `answer` rests on, if it is called just before the statement `called`."""
    needed, waiting = {answer}, [answer]
    while waiting:
        index = waiting.pop()
        statement = notebook[index]
        # A function looks its names up when it is called.
        deferred = statement.kind == "definition" or "lambda" in statement.source
        for wanted in statement.reads - set(given):
            moments = {called} if statement.kind == "definition" else {index, called} if deferred else {index}
            if wanted == name and deferred:
                continue
            new = {other for moment in moments for other in _meaning(wanted, moment, notebook)} - needed
            needed |= new
            waiting += new
    return sorted(needed)


def _meaning(name: str, moment: int, notebook: list[Statement]) -> list[int]:
    """The statements that give `name` the value it has just before the statement `moment`."""
    binders = [index for index, statement in enumerate(notebook) if name in statement.binds]
    binders = [index for index in binders if not notebook[index].error] or binders
    earlier = [index for index in binders if index < moment]
    if not earlier:
        if hasattr(builtins, name):
            return []
        # The cells were run out of order, or it comes from an `import *`.
        return binders[:1] or [index for index, statement in enumerate(notebook) if "*" in statement.binds]
    if notebook[earlier[-1]].kind == "import":  # imports add up, as `import a.b` and `import a.c` do
        return [index for index in earlier if notebook[index].kind == "import"]
    return [earlier[-1], *(index for index in range(earlier[-1], moment) if name in notebook[index].changes)]
