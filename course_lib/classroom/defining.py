"""Running the statements that define an answer, apart from its notebook."""

import __future__

import linecache
from typing import Any


class _Quiet:
    """Stands in for IPython's shell and for `display`, so that a magic inside an answer does nothing."""

    def __call__(self, *args: Any, **kwargs: Any) -> "_Quiet":
        return self

    def __getattr__(self, name: str) -> "_Quiet":
        return self


def define(name: str, program: list[str], answer: str, others: dict[str, Any]) -> tuple[Any, list[str]]:
    """The function that the statement `answer` of `program` defines, and a line for each statement that failed."""
    names, function = fresh_names(), None
    failures: dict[int, BaseException | None] = {}
    for index in [*range(len(program))] * 2:  # one that failed may have needed a later one
        if index in failures and failures[index] is None:
            continue
        names |= others
        failures[index] = run(program[index], f"<{name}, statement {index}>", names)
        function = names.get(name) if program[index] == answer else function
    names |= {**others, name: function}
    errors = {program[index].partition("\n")[0]: error for index, error in failures.items() if error}
    return function, [
        f"`{line[:80]}` raised {type(error).__name__}: {error}" for line, error in errors.items()
    ]


def fresh_names() -> dict[str, Any]:
    return {"__name__": "__main__", "get_ipython": _Quiet(), "display": _Quiet()}


def run(source: str, file_name: str, names: dict[str, Any]) -> BaseException | None:
    linecache.cache[file_name] = (len(source), None, source.splitlines(True), file_name)  # for "The line: …"
    try:
        exec(compile(source, file_name, "exec", __future__.annotations.compiler_flag), names)
    except (Exception, SystemExit) as error:
        return error
    return None
