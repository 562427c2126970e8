"""A notebook's code as top-level statements, each with the names that it binds, changes and reads."""

import ast
import functools
import re
import symtable
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from course_lib.migrations.imports import upgrade_imports

Kind = Literal["import", "definition", "assignment", "other", "broken"]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.ClassDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
# Magics that only wrap ordinary Python: `%%time` above a cell, and `%time` before a statement.
_WRAPPERS = re.compile(r"\A\s*%%(?:time|timeit|capture|prun)\b.*|^%time(?:it)? +(?=\w)", re.MULTILINE)
_WRITE_FILE = re.compile(r"\s*%%(?:writefile|file) +(?P<append>-a +)?(?P<path>.+)\n")
# `%run helper.py`, as IPython translates it. The ending is optional.
_RUN = re.compile(
    r"""get_ipython\(\)\.run_line_magic\('run', ['"](?:-[im] +)*['"]?(?P<stem>.+?)(?:\.py)?['" ]"""
)
_HARMLESS = {"time", "timeit", "capture", "prun", "writefile", "file", "matplotlib", "config", "who", "whos"}
_STARTS = re.compile(r"^(?=(?:def|class|import|from) )", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    source: str
    kind: Kind
    binds: frozenset[str]  # the global names that it gives a value; "*" for `from a import *`
    changes: frozenset[str] = frozenset()  # those whose value it alters, as `table[0] = 1` does
    reads: frozenset[str] = frozenset()
    blank: bool = False  # a function that only raises NotImplementedError
    error: str = ""  # why it is broken
    may_change: frozenset[str] = frozenset()  # the global names that a definition alters once it is called


def statements(cells: list[str]) -> list[Statement]:
    """The statements of code cells, in order. A syntax error breaks only the definition that it is in.

    An earlier release's imports are brought up to date. `%run` stands for the file that `%%writefile` has made.
    """
    found: list[Statement] = []
    files: dict[PurePath, str] = {}
    with warnings.catch_warnings(action="ignore"):
        for cell in cells:
            cell = _WRAPPERS.sub("", cell)
            if written := _WRITE_FILE.match(cell):
                path, text = written["path"].strip(" '\""), upgrade_imports(cell[written.end() :]) + "\n"
                before = files.get(PurePath(path), "") if written["append"] else ""
                files[PurePath(path)] = before + text
                cell = f"open({path!r}, {'a' if written['append'] else 'w'!r}).write({text!r})"
            for statement in _of_cell(cell):
                run = _RUN.match(statement.source)
                script = PurePath(f"{run['stem']}.py") if run else None
                found += _of_cell(files[script]) if script and script in files else [statement]
    return found


def magics_not_run(cells: list[str], parsed: list[Statement]) -> list[str]:
    """The magics and shell lines that could have given a name its value. `parsed` has statements of those `cells`."""
    text = "\n".join(statement.source for statement in parsed)
    found = {f"%{name}" for name in re.findall(r"get_ipython\(\)\.run_line_magic\('(\w{1,30})'", text)}
    found |= {f"!{name}" for name in re.findall(r"get_ipython\(\)\.(?:system|getoutput)\(.(\w{0,30})", text)}
    found |= {magic[1] for cell in cells if (magic := re.match(r"\s*(%%\w{1,30})", cell))}
    return sorted(name for name in found if name.lstrip("%") not in _HARMLESS)[:5]


@functools.lru_cache(maxsize=4096)  # most of a student's cells are the chapter's own
def _of_cell(cell: str) -> list[Statement]:
    try:
        return _parse(cell)
    except _UNPARSABLE:
        return [] if cell.lstrip().startswith("%%") else list(_salvage(cell))


def _parse(code: str) -> list[Statement]:
    try:
        ast.parse(code)
    except SyntaxError:  # it may be IPython's: a magic, a shell line or an indented cell
        from IPython.core.inputtransformer2 import TransformerManager

        code = TransformerManager().transform_cell(code)
    code = upgrade_imports(code)
    tree, lines = ast.parse(code), code.split("\n")
    return [_statement(part, lines) for node in tree.body for part in _one_import_each(node)]


def _salvage(cell: str) -> Iterator[Statement]:
    for piece in _STARTS.split(cell):
        try:
            yield from _parse(piece)
        except _UNPARSABLE as error:
            if named := re.match(r"(?:def|class) +(\w+)", piece):
                line = (getattr(error, "text", "") or "").strip()
                python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
                cause = f"{python} finds a syntax error in it: {getattr(error, 'msg', 'it is too deeply nested')}."
                cause += f"\nThe line: {line[:200]}" if line else ""
                yield Statement(piece.rstrip(), "broken", frozenset([named[1]]), error=cause)


def _one_import_each(node: ast.stmt) -> list[ast.stmt]:
    """Split `from a import b, c`, so that needing b does not bring c with it."""
    if isinstance(node, ast.ImportFrom):
        return [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
    if isinstance(node, ast.Import):
        return [ast.Import([alias]) for alias in node.names]
    return [node]


def _statement(node: ast.stmt, lines: list[str]) -> Statement:
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
        source = "\n".join(lines[first - 1 : node.end_lineno])
        reads = _global_reads(symtable.symtable(source, "notebook", "exec"))
        altered = reads & set(map(_changed_by, ast.walk(node)))
        name = frozenset([node.name])
        return Statement(source, "definition", name, reads=reads, blank=_is_blank(node), may_change=altered)
    source, parts = ast.unparse(node), list(_own_scope(node))
    binds = frozenset(filter(None, map(_bound_by, parts)))
    changes = frozenset(filter(None, map(_changed_by, parts)))
    if isinstance(node, ast.Import | ast.ImportFrom):
        return Statement(source, "import", binds)
    reads = _global_reads(symtable.symtable(source, "notebook", "exec")) | changes
    if any(isinstance(part, ast.While) for part in parts):  # it may never end, so only a rerun runs it
        return Statement(source, "other", frozenset(), reads=reads)
    if isinstance(node, ast.AnnAssign) and node.value is None:
        binds = frozenset()
    kind: Kind = "assignment" if isinstance(node, ast.Assign | ast.AnnAssign) else "other"
    return Statement(source, kind, binds, changes, reads)


def _own_scope(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _own_scope(child)


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.alias(name=name, asname=other):
            return other or name.partition(".")[0]
    return None


def _changed_by(node: ast.AST) -> str | None:
    match node:
        case (
            ast.Subscript(value=target, ctx=ast.Store())
            | ast.Attribute(value=target, ctx=ast.Store())
            | ast.AugAssign(target=target)
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=target)))
        ):
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            return target.id if isinstance(target, ast.Name) else None
    return None


def _is_blank(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    body = [ast.unparse(part).removesuffix("()") for part in node.body if not isinstance(part, ast.Expr)]
    return body == ["raise NotImplementedError"]


def _global_reads(table: symtable.SymbolTable) -> frozenset[str]:
    own = (
        symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced()
    )
    return frozenset(own).union(*map(_global_reads, table.get_children()))
