"""Advice from a process in which an answer could have read something private.

The answer may have written any of it, so none of it is passed on. The student gets the check's own message that it
matches, as that stands in the check's source, with "…" for each value that the check filled in.
"""

import ast
import builtins
import functools
import re
from collections.abc import Iterator
from pathlib import Path

from course_lib.classroom import expect, judging
from course_lib.classroom.registry import BLANK
from course_lib.files import read_text

Message = tuple[str, ...]  # the fixed parts of a string, between which an f-string puts its values
FAILS = "it fails this check."
SHORTEST = 16  # characters. A shorter string in the course's checks is a name, and no message.


def without_its_words(advice: str, rules_source: str = "") -> str:
    """`advice` in the check's words alone."""
    if raised := re.match(r"it raised (\w+)", advice):
        kind = getattr(builtins, raised[1], None)
        known = isinstance(kind, type) and issubclass(kind, BaseException)
        return f"it raised {raised[1] if known else 'an error'}."
    messages = [(BLANK,), *_of_the_rules(rules_source), *_of_the_course()]
    matching = [message for message in messages if _matches(message, advice)]
    fullest = max(matching, key=lambda message: len("".join(message)), default=(FAILS,))
    return re.sub("…+", "…", "…".join(fullest)).removesuffix("\n…").strip()


def _matches(message: Message, advice: str) -> bool:
    first, *others = (re.escape(part.rstrip("\n")) for part in message)
    pattern = first + "".join(f"(?>.*?{part})" for part in others)
    return bool("".join(message).strip() and re.match(pattern, advice, re.DOTALL))


@functools.cache
def _of_the_course() -> list[Message]:
    """Every sentence in the course's checks, all of which students have."""
    here = Path(__file__).parent
    files = [Path(judging.__file__), Path(expect.__file__), here / "tasks.py", here / "tampering.py"]
    files += sorted(here.with_name("checks").glob("*.py"))
    messages = (message for file in files for message in _strings(ast.parse(read_text(file))))
    return [message for message in messages if len("".join(message)) >= SHORTEST]


@functools.cache
def _of_the_rules(source: str) -> list[Message]:
    """Only the strings that are meant for students: those of an `assert`, a `raise` or a call of `expect`."""
    tree, said = ast.parse(source), []
    for node in ast.walk(tree):
        match node:
            case ast.Assert(msg=ast.expr() as message) | ast.Raise(exc=ast.expr() as message):
                said.append(message)
            case ast.Call() if re.fullmatch(r"(?:.*expect\.)?(?:require|equal)", ast.unparse(node.func)):
                first = 1 if ast.unparse(node.func).endswith("require") else 2
                said += [*node.args[first:], *(keyword.value for keyword in node.keywords)]
    names = {node.id for node in said if isinstance(node, ast.Name)}  # as in `assert right, advice`
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in names:
            said.append(node.value)
    return [message for node in said for message in _strings(node)]


def _strings(node: ast.AST) -> Iterator[Message]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield (node.value,)
    elif isinstance(node, ast.JoinedStr):
        parts = (str(part.value) if isinstance(part, ast.Constant) else "\0" for part in node.values)
        yield tuple("".join(parts).split("\0"))
    else:
        for child in ast.iter_child_nodes(node):
            yield from _strings(child)
