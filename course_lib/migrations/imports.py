"""Old imports, in a notebook, a saved answer or a rules file.

In assets/migrations/imports.json, "modules" has each module that is gone, and the one that took its place.
"names" has an old module's names that went elsewhere, by their new module. `a=b` means that a is now called b.
"""

import ast
import functools
import json
from collections import defaultdict

from course_lib.paths import ROOT


@functools.cache
def moves() -> dict[str, str]:
    """The new `module` for an old one, and the new `module:name` for an old one."""
    table = json.loads((ROOT / "assets/migrations/imports.json").read_bytes())
    return table["modules"] | {
        f"{old}:{name.partition('=')[0]}": f"{new}:{name.rpartition('=')[2]}"
        for old, homes in table["names"].items()
        for new, names in homes.items()
        for name in names.split()
    }


def upgrade_imports(source: str) -> str:
    """`source` with each import pointing at today's module, and binding the name that it always did.

    Every line keeps its number. Code that does not parse is returned as it is.
    """
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return source
    lines = source.encode().splitlines(keepends=True)  # `ast` counts columns in bytes
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in sorted(imports, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        upgraded = _upgraded(node)
        if upgraded != ast.unparse(node):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = [before + upgraded.encode() + after, *[b"\n"] * (last - first)]
    return b"".join(lines).decode()


def _upgraded(node: ast.Import | ast.ImportFrom) -> str:
    """The statement, or several on one line if its names now live apart."""
    if isinstance(node, ast.Import):
        modules = [ast.alias(moves().get(a.name, a.name), a.asname) if a.asname else a for a in node.names]
        return ast.unparse(ast.Import(modules))
    if node.level or not node.module:
        return ast.unparse(node)
    names_by_module = defaultdict(list)
    for alias in node.names:
        module, name = _home(node.module, alias.name)
        bound_as = alias.asname or (alias.name if name != alias.name else None)
        names_by_module[module].append(ast.alias(name, bound_as))
    return "; ".join(
        ast.unparse(ast.ImportFrom(module, names, 0)) for module, names in names_by_module.items()
    )


def _home(module: str, name: str) -> tuple[str, str]:
    """Where `name` of `module` is today, and what it is called there."""
    if moved := moves().get(f"{module}:{name}"):
        module, _, name = moved.partition(":")
    elif moved := moves().get(f"{module}.{name}"):  # the name is itself a module
        module, _, name = moved.rpartition(".")
    else:
        module = moves().get(module, module)
    return module, name
