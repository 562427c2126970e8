"""What the classroom learns from IPython: which cells have run, and how they ended. Elsewhere there are none."""

import re
import sys
from collections.abc import Callable
from typing import Any

from course_lib.classroom import interrupts

# Functions whose last cell failed before it could define them, with the error.
unfinished: dict[str, str] = {}
_before_the_cell: dict[str, Any] = {}  # the notebook's functions
_at_the_end: list[Callable[[], None]] = []
_at_the_start: list[Callable[[], None]] = []


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def listen(at_the_start: Callable[[], None]) -> None:
    """From now on, call `at_the_start` before each cell, and answer an interrupt with one line."""
    if (shell := _shell()) and not _at_the_start:
        _at_the_start.append(at_the_start)
        interrupts.cells_run.extend(cells_so_far())
        shell.events.register("pre_run_cell", _before)
        shell.events.register("post_run_cell", _after)
        shell.set_custom_exc((KeyboardInterrupt,), interrupts.say_interrupted)


def cells_so_far() -> list[str]:
    """The text of every cell that this kernel has run, in order."""
    return list(shell.history_manager.input_hist_raw) if (shell := _shell()) else []


def at_the_end_of_the_cell(function: Callable[[], None]) -> None:
    if _at_the_start:
        _at_the_end[:] = [function]
    else:
        function()


def _before(cell: Any) -> None:
    interrupts.cell_begins(cell.raw_cell, _shell().user_ns)
    _before_the_cell.clear()
    _before_the_cell.update({name: value for name, value in _shell().user_ns.items() if callable(value)})
    _at_the_start[0]()


def _after(result: Any) -> None:
    interrupts.cell_ends()
    error = result and (result.error_before_exec or result.error_in_exec)
    for name in re.findall(r"^[ \t]*def +(\w+)", result.info.raw_cell if result else "", re.MULTILINE):
        unfinished.pop(name, None)
        if error and _shell().user_ns.get(name) is _before_the_cell.get(name):
            unfinished[name] = type(error).__name__
    while _at_the_end:
        _at_the_end.pop()()
