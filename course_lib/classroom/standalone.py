"""An answer apart from its notebook: a module of its own, with the imports, constants and helpers that it needs."""

import __future__

import importlib
import re
import secrets
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from course_lib.classroom.finding import given_code, own_code, readings
from course_lib.classroom.outline import outline
from course_lib.classroom.registry import Check
from course_lib.classroom.sources import exercise_sources
from course_lib.classroom.statements import statements
from course_lib.exercise import EXERCISES
from course_lib.migrations.imports import upgrade_imports

if TYPE_CHECKING:
    from course_lib.classroom.judging import Verdict

_IMPORT = re.compile(r"^\s*(?:from +(\w+)[\w.]* +import|import +(.+))", re.MULTILINE)


def programs(chapter: str, cells: list[str]) -> dict[str, list[list[str]]]:
    """For each exercise, every reading of its answer in the code `cells`, as statements.

    What the chapter itself computes or trains is left out.
    """
    written = statements(cells)
    given, exercises = given_code(chapter), set(outline(chapter).exercises)
    kept = {one.source for one in given + own_code(chapter, written)}
    return {
        name: [
            [source for source in dict.fromkeys(program) if source in kept]
            for program, _ in readings(name, given + written, exercises - {name})
        ]
        for name in outline(chapter).exercises
    }


def as_a_module(chapter: str, name: str, program: list[str]) -> str:
    imports = [source for source in program if source.startswith(("import ", "from "))]
    rest = [source for source in program if source not in imports]
    words = set(re.findall(r"\w+", "\n".join(rest)))
    for other in outline(chapter).exercises:
        module = exercise_sources()[other].module
        if other != name and other in words and hasattr(importlib.import_module(module), other):
            imports.append(f"from {module} import {other}  # this runs my own answer, if that has passed")
    heading = outline(chapter).exercises[name]
    about = f'"""My answer to exercise {heading.number} of {chapter}: {heading.title}."""'
    return "\n\n\n".join([f"{about}\n\n" + "\n".join(imports), *rest]) + "\n"


def is_module_of(body: str, chapter: str, program: list[str]) -> bool:
    """Whether `body` has the statements of `program`, and no more than `as_a_module` adds."""
    found = statements([body])[1:]  # after its docstring
    exercises = outline(chapter).exercises.keys()
    added = {one.source for one in found if one.kind == "import" and one.binds <= exercises}
    return {one.source for one in found} - added == set(program) - added


def own_modules(source: str, home: Path) -> list[Path]:
    """The student's Python files in the folder `home` that `source` imports, directly or through one another."""
    found: set[Path] = set()
    waiting = [source]
    while waiting:
        for name in re.findall(r"\w+", " ".join(map(" ".join, _IMPORT.findall(waiting.pop())))):
            if name.startswith("course_"):
                continue
            new = {*home.glob(f"{name}.py"), *(home / name).rglob("*.py")} - found
            found |= new
            waiting += [path.read_text("utf-8", errors="replace") for path in new]
    return sorted(found)


def defined(body: str, path: Path, chapter: str, name: str) -> Any:
    """Run `body` as the saved answer `path`, and return its function. It may import what lies beside the notebooks."""
    if (home := str(path.absolute().parent.parent)) not in sys.path:
        sys.path.append(home)
    module = ModuleType(f"my_answers.{name}")
    sys.modules[module.__name__] = module  # where a dataclass looks itself up
    names = vars(module)
    names |= {other: EXERCISES[other].dispatcher for other in outline(chapter).exercises if other != name}
    exec(compile(upgrade_imports(body), path, "exec", __future__.annotations.compiler_flag), names)
    if name not in names:
        raise NameError(f"no function is called {name}")
    return names[name]


def tried(body: str, path: Path, chapter: str, check: Check, trusted: bool = False) -> tuple[Any, "Verdict"]:
    """The function that `body` defines, and its check's verdict. One that is `trusted` has only to be defined."""
    from course_lib.classroom.judging import Verdict, judge

    try:
        answer = defined(body, path, chapter, check.name)
    except (Exception, SystemExit) as error:
        return None, Verdict(False, f"it raised {type(error).__name__}: {error}")
    return answer, Verdict(True) if trusted else judge(check, answer, secrets.randbits(31))
