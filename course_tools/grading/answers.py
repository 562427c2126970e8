"""Finding an answer in a student's notebook, with the statements to run for it: those that it needs, or all theirs."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from course_lib.classroom.finding import checked_by, needed_by, not_among, readings
from course_lib.classroom.registry import BLANK
from course_lib.classroom.sources import exercise_sources
from course_lib.classroom.statements import Statement
from course_tools.grading.marks import ABSENT

# No exercise needs these, and an answer that tampers with its check is likely to.
_UNUSUAL = re.compile(
    r"\b(?:import|from) +(os|sys|subprocess|ctypes|socket|inspect|gc|builtins|importlib)\b"
    r"|\b(course_lib\.(?:classroom|exercise)\.\w+|course_tools(?!\.release)"
    r"|EXERCISES|expect(?= as|\.)|__import__|__globals__|__builtins__)"
    r"|(?<![\w.])(exec|eval|open)\("
)

# An assignment into the checks' own modules, or a `check` of the student's own.
_CHECKING = r"(?:judging|expect|classroom|registry|Verdict|EXERCISES|course_lib|course_tools)"
_MEDDLING = re.compile(
    rf"^ *{_CHECKING}[.\[]\S* = |\b(?:setattr|patch|patch\.object)\('?{_CHECKING}\b|\A(?:def check\(|check = lambda)",
    re.MULTILINE,
)

# Ways to give a name its value that following names from statement to statement does not see.
_INDIRECT = re.compile(r"\Awhile |\bglobal |\b(?:globals|locals|vars|setattr|exec)\(|\bimport \*")


@dataclass
class Found:
    """What a notebook has for one exercise."""

    programs: list[list[str]] = field(default_factory=list)  # statements to run in order; any one may pass
    answers: list[str] = field(default_factory=list)  # for each program, the statement that is the answer
    problem: str = ""  # why there is no program
    verbatim: bool = False
    unusual: list[str] = field(default_factory=list)
    isolated: bool = True  # whether the rest of the notebook cannot change what the programs compute


def unusual(sources: list[str]) -> list[str]:
    return sorted({"".join(groups) for groups in _UNUSUAL.findall("\n".join(sources))})


def meddles(own: list[Statement]) -> bool:
    """Whether the student's statements change how the notebook checks, whether or not an answer rests on them."""
    return any(_MEDDLING.search(statement.source) for statement in own)


def find(name: str, notebook: list[Statement], given: Collection[str]) -> Found:
    """The answer to the exercise `name`. The names in `given` are the caller's to supply."""
    found = Found()
    for program, answer in readings(name, notebook, given):
        found.programs.append(program)
        found.answers.append(answer)
    if not found.programs:
        binders = [statement for statement in notebook if name in statement.binds]
        for broken in (statement for statement in reversed(binders) if statement.error):
            return Found(answers=[broken.source], problem=broken.error)
        return Found(problem=BLANK if binders else ABSENT)
    reference = exercise_sources().get(name)  # an instructor's own is not public, so cannot be copied
    found.verbatim = reference is not None and _body(reference.solved) in map(_body, found.answers)
    found.unusual = unusual([source for program in found.programs for source in program])
    return found


def is_isolated(found: Found, own: list[Statement], notebook: list[Statement]) -> bool:
    """Whether the answer rests on functions and imports alone, which none of the student's statements alters."""
    sources = {source for program in found.programs for source in program}
    used = [statement for statement in notebook if statement.source in sources]
    names = frozenset(["torch", "np"] if used else []).union(*(statement.binds for statement in used))
    plain = all(one.source.startswith(("def ", "import ", "from ")) for one in used)
    return plain and not any(
        (one.changes | one.may_change) & names or _INDIRECT.search(one.source) for one in own
    )


def in_order(code: list[Statement], notebook: list[Statement]) -> list[Statement]:
    """A run from the top: all that the student wrote, but of the chapter's training and plots only what that needs.

    `code` is the chapter's, as students get it.
    """
    own = set(not_among(code, notebook))
    kept = {
        index for index, one in enumerate(notebook) if one.kind in ("import", "definition") or checked_by(one)
    }
    for index, statement in enumerate(notebook):
        if statement in own:
            checks = (at for at in range(index, len(notebook)) if checked_by(notebook[at]))
            called = next(checks, len(notebook)) if statement.kind == "definition" else index
            kept.update(needed_by("", index, called, notebook, ()))
    return [notebook[index] for index in sorted(kept) if not notebook[index].error]


def _body(source: str) -> list[str]:
    """A function's statements, without its docstring, comments or layout."""
    node = ast.parse(source).body[0]
    if not isinstance(node, ast.FunctionDef):
        return []
    return [ast.dump(part) for part in node.body[ast.get_docstring(node) is not None :]]
