"""The library's reference: a page for each package, read from the source so that nothing is imported."""

import ast
import re
import textwrap
from pathlib import Path

from course_lib.classroom.sources import marked_name
from course_lib.files import read_text, write_text
from course_lib.paths import PACKAGE, PACKAGES
from course_tools.site.contents import toctree

_FAMILIAR = {"collections.abc", "pathlib", "torch", "typing"}  # their types need no module before them


def write_reference(source: Path) -> str:
    """Write the pages under `source`, and return the name of their front page."""
    packages: dict[str, list[Path]] = {}
    for path in sorted(
        (path for package in PACKAGES[:2] for path in package.rglob("*.py")),
        key=lambda path: (len(path.parts), path.stem != "__init__", path),
    ):
        parts = path.relative_to(PACKAGE.parent).parts
        if path.stem != "__main__":
            packages.setdefault(".".join(parts[:-1][:2]), []).append(path)
    rows = []
    for name, modules in packages.items():
        write_text(source / f"library/{name}.md", "\n\n".join(_module(path, name) for path in modules))
        rows.append(f"| [{name}]({name}.md) | {_prose(ast.parse(read_text(modules[0]))).splitlines()[0]} |\n")
    listing = toctree([f"library/{name}" for name in packages], hidden="")
    write_text(
        source / "library/index.md",
        f"# The library\n\n| Package | Holds |\n|---|---|\n{''.join(rows)}{listing}",
    )
    return "library/index"


def _module(path: Path, package: str) -> str:
    text = read_text(path)
    tree, lines = ast.parse(text), text.split("\n")
    name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    heading = f"# {name}" if name == package else f"## {name.removeprefix(package + '.')}"
    blocks = [heading, f"```{{py:module}} {name}\n```", _prose(tree), _assignments(tree, lines)]
    homes = {
        alias.name: f"{node.module}.{alias.name}"
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module not in _FAMILIAR
        for alias in node.names
        if alias.name[0].isupper() and not alias.name.isupper()
    }
    homes |= {own: f"{name}.{own}" for own in _own_types(tree)}
    for node in ast.walk(tree):  # two packages each have a `Song`: signatures must say whose they mean
        if isinstance(node, ast.Name) and node.id in homes:
            node.id = homes[node.id]
    return "\n\n".join(blocks + [_definition(node, lines) for node in tree.body])


def _own_types(tree: ast.Module) -> list[str]:
    """The module's classes, and its aliases of types."""
    targets = [target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets]
    aliases = [name.id for name in targets if isinstance(name, ast.Name) and not name.id.isupper()]
    classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    return [name for name in aliases + classes if name[0].isupper()]


def _definition(node: ast.stmt, lines: list[str], owner: str = "") -> str:
    if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name.startswith("_"):
        return ""
    body = [_prose(node)]
    decorators = set(map(ast.unparse, node.decorator_list))
    if any(decorator.endswith(".setter") or decorator == "overload" for decorator in decorators):
        return ""  # the name has its entry already
    if isinstance(node, ast.ClassDef):
        makers = [part for part in node.body if isinstance(part, ast.FunctionDef) and part.name == "__init__"]
        kind, signature = "class", node.name + "".join(map(_parameters, makers))
        body += [*map(_prose, makers), _assignments(node, lines)]
        body += [
            _definition(part, lines, node.name) for part in node.body if isinstance(part, ast.FunctionDef)
        ]
    elif any(decorator.endswith("property") for decorator in decorators):
        kind, signature = (
            "property",
            f"{node.name}\n:type: {ast.unparse(node.returns) if node.returns else 'Any'}",
        )
    else:
        returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
        kind, signature = "method" if owner else "function", node.name + _parameters(node) + returns
    if isinstance(node, ast.FunctionDef) and (name := marked_name(node, f"{owner}.{node.name}".lstrip("."))):
        body.append(f"*You write this one: it is the exercise `{name}`.*")
    fence = "`" * (5 if owner else 6)
    return f"{fence}{{py:{kind}}} {signature}\n\n" + "\n\n".join(filter(None, body)) + f"\n{fence}"


def _parameters(function: ast.FunctionDef) -> str:
    return f"({re.sub(r'^(self|cls)(, |$)', '', ast.unparse(function.args))})"


def _assignments(parent: ast.Module | ast.ClassDef, lines: list[str]) -> str:
    """A module's constants or a class's fields as they are written, comments and all. Long tables are cut short."""
    shown = []
    for node in parent.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and not lines[node.lineno - 1].lstrip().startswith(
            "_"
        ):
            own = lines[node.lineno - 1 : node.end_lineno]
            shown += own if len(own) <= 6 else [f"{own[0].partition('=')[0]}= ..."]
    return "````python\n" + textwrap.dedent("\n".join(shown)) + "\n````" if shown else ""


def _prose(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> str:
    """The docstring as Markdown. Only its backticks are markup, and indented lines keep their layout."""
    paragraphs = []
    for paragraph in (ast.get_docstring(node) or "").split("\n\n"):
        if re.search(r"^ |\S {3,}\S", paragraph, re.MULTILINE):
            paragraphs.append(f"````text\n{textwrap.dedent(paragraph)}\n````")
        else:
            escaped = re.sub(
                r"(`[^`]+`)|([\\*_<>\[\]$#|`{}%])", lambda found: found[1] or f"\\{found[2]}", paragraph
            )
            paragraphs.append(escaped)
    return "\n\n".join(paragraphs)
