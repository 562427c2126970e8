"""Library code as a notebook shows it: found by reading the source, so nothing heavy is imported."""

import ast
import functools
import textwrap
from dataclasses import dataclass

from course_lib.errors import CourseError
from course_lib.exercise import exercise_name
from course_lib.paths import PACKAGE, PACKAGES


@dataclass(frozen=True)
class ExerciseSource:
    module: str
    solved: str  # a plain function under the exercise's name, without the marker
    blank: str  # the same with only its signature and docstring

    @classmethod
    def of(cls, module: str, solved: str) -> "ExerciseSource":
        return cls(module, solved, _blanked(solved, everything=True))


@functools.cache
def exercise_sources() -> dict[str, ExerciseSource]:
    """Every function and method in the library that is marked `@exercise`, by its name in a notebook."""
    found = {}
    for path in sorted(path for package in PACKAGES for path in package.rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        if "@exercise" not in text:
            continue
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for qualified_name, node in _definitions(ast.parse(text)).items():
            if isinstance(node, ast.FunctionDef) and (name := marked_name(node, qualified_name)):
                solved = textwrap.dedent("\n".join(text.split("\n")[node.lineno - 1 : node.end_lineno]))
                solved = solved.replace(f"def {node.name}(", f"def {name}(", 1)
                found[name] = ExerciseSource.of(module, solved)
    return found


def withheld() -> set[str]:
    """The exercises whose references `course release --closed` has taken out of this copy of the course."""
    return {name for name, source in exercise_sources().items() if "raise Withheld(" in source.solved}


def without_references(source: str, names: list[str]) -> str:
    """A module's source, in which the exercises `names` only say that they are withheld."""
    lines = source.split("\n")
    for qualified_name, node in reversed(_definitions(ast.parse(source)).items()):
        if isinstance(node, ast.FunctionDef) and (name := marked_name(node, qualified_name)) in names:
            docstring, stub = (
                node.body[0],
                ["from course_lib.errors import Withheld", f'raise Withheld("{name}")'],
            )
            lines[docstring.end_lineno : node.end_lineno] = [
                " " * docstring.col_offset + line for line in stub
            ]
    return "\n".join(lines)


def shown_source(reference: str) -> str:
    """The code that "package.module:fsq,FSQ" names, with the body of any exercise in it blanked."""
    module, _, names = reference.partition(":")
    path = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    text = path.read_text(encoding="utf-8") if path.is_file() else ""
    definitions = _definitions(ast.parse(text))
    shown = ""
    for name in names.split(","):
        if name not in definitions:
            raise CourseError(
                f"A shown cell names {module}:{name}, which the library lacks. Correct its `shows`."
            )
        node = definitions[name]
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        source = textwrap.dedent("\n".join(text.split("\n")[first - 1 : node.end_lineno]))
        shown += ("\n" if isinstance(node, ast.Assign | ast.AnnAssign) else "\n\n\n") + source
    return _blanked(shown.lstrip("\n"), everything=False)


def _definitions(tree: ast.Module | ast.ClassDef) -> dict[str, ast.stmt]:
    """Functions, classes, methods and constants, by qualified name."""
    found: dict[str, ast.stmt] = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        if isinstance(node, ast.ClassDef):
            found |= {f"{node.name}.{name}": member for name, member in _definitions(node).items()}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node
    return found


def marked_name(node: ast.FunctionDef, qualified_name: str) -> str:
    """The name of the exercise that a function is, or "" if it is not marked as one."""
    for decorator in node.decorator_list:
        match decorator:
            case ast.Name("exercise"):
                return exercise_name(qualified_name)
            case ast.Call(ast.Name("exercise"), [], [ast.keyword("name", ast.Constant(str(name)))]):
                return name
    return ""


def _blanked(source: str, everything: bool) -> str:
    """`source` with all that follows the docstring removed from its exercises, or from its one function."""
    lines = source.split("\n")
    functions = [
        node for node in _definitions(ast.parse(source)).values() if isinstance(node, ast.FunctionDef)
    ]
    for node in reversed([node for node in functions if everything or marked_name(node, node.name)]):
        if ast.get_docstring(node) is None:
            raise CourseError(
                f"The exercise {node.name} has no docstring. Write one: it is the student's brief."
            )
        docstring = node.body[0]
        remark = "" if everything else "  # an exercise, written in a cell of its own"
        lines[docstring.end_lineno : node.end_lineno] = [
            " " * docstring.col_offset + "raise NotImplementedError" + remark
        ]
    return "\n".join(lines)
