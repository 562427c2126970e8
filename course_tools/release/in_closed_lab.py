"""What the notebooks of a closed lab call, in the student's kernel.

A chapter shows its finished system before the student has built it, and runs on the exercises of other chapters.
Without references, such a cell waits until the answers that it needs have passed, and then runs by itself.
Answers to the lab's other chapters are the saved ones, or else those in their notebooks, if these lie here.
"""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import display

from course_lib import settings
from course_lib.classroom.interrupts import say_interrupted
from course_lib.classroom.notebook import checked
from course_lib.classroom.notebook_file import read_plain
from course_lib.classroom.registry import chapter_checks, count
from course_lib.classroom.saved import load_answers
from course_lib.classroom.sources import withheld
from course_lib.classroom.standalone import as_a_module, programs, tried
from course_lib.classroom.statements import statements
from course_lib.errors import CourseError, Withheld
from course_lib.exercise import EXERCISES


def closed_lab(chapter: str, others: list[str]) -> None:
    """Take up the student's answers to the chapters `others`, and let the cells of `chapter` wait for theirs."""
    if not withheld():  # this is the whole course, as it is for whoever marks
        return
    for other in others:
        print(carry_over(other))
    if shell := get_ipython():
        later = {name: other for other in others if other > chapter for name in chapter_checks(other)}
        room = shell.meta.setdefault("waiting_room", WaitingRoom(shell))
        room.awaited = dict.fromkeys(chapter_checks(chapter), "") | later
        room.others = others
        shell.set_custom_exc((Withheld, NameError, KeyboardInterrupt), room.on_error)
        if room.after_cell not in shell.events.callbacks["post_run_cell"]:
            shell.events.register("post_run_cell", room.after_cell)


def carry_over(chapter: str) -> str:
    """Put to work each of the student's answers to `chapter` that passes its check, and say how many do."""
    checks = {name: check for name, check in chapter_checks(chapter).items() if name in withheld()}
    if folder := settings.answers_folder():
        load_answers(folder, lambda name: name in checks)
    try:
        cells = read_plain(Path(f"{chapter}.ipynb"))["cells"]
    except CourseError:  # Colab keeps no notebook on the disk
        cells = []
    found = programs(chapter, [cell["source"] for cell in cells if cell["cell_type"] == "code"])
    for name, check in checks.items():
        for program in found[name]:
            if not EXERCISES[name].answer:
                path = Path("my_answers", f"{name}.py")
                answer, verdict = tried(as_a_module(chapter, name, program), path, chapter, check)
                EXERCISES[name].answer = answer if verdict.passed else None
    passed = sum(bool(EXERCISES[name].answer) for name in checks)
    return f"{chapter}: {passed} of your {count(len(checks), 'answer')} pass so far, and run here too."


@dataclass
class _Cell:
    source: str
    needs: str  # an exercise
    binds: set[str]
    saw: dict[str, Any]  # the notebook's names as they were


class WaitingRoom:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.awaited: dict[str, str] = {}  # exercises to wait for, each with its chapter if that is later
        self.others: list[str] = []  # the lab's other chapters
        self.cells: list[_Cell] = []
        self.taken: set[str] = set()  # the names that cells below the waiting ones have given new values

    def on_error(self, shell: Any, kind: type, error: Exception, trace: Any, tb_offset: Any = None) -> None:
        """IPython calls this in place of showing the traceback."""
        if isinstance(error, KeyboardInterrupt):
            say_interrupted(shell, kind, error)
        elif needs := self._needs(error):
            chapter = self.awaited[needs]
            print(
                f"This cell needs your `{needs}` from {chapter}.ipynb. Once it has passed there, "
                "run this notebook again."
                if chapter
                else f"This cell needs your `{needs}`, which comes below. It will run by itself once that passes."
            )
        elif isinstance(error, Withheld):
            shell._showtraceback(kind, error, [str(error)])
        else:
            shell.showtraceback((kind, error, trace), tb_offset=tb_offset)

    def after_cell(self, result: Any) -> None:
        if result is None or result.info is None:
            return
        source = result.info.raw_cell
        binds = {name for statement in statements([source]) for name in statement.binds}
        needs = self._needs(result.error_in_exec)
        self.cells = [cell for cell in self.cells if cell.source != source]
        self.taken = self.taken - binds if needs else self.taken | binds
        if needs:
            self.cells.append(_Cell(source, needs, binds, dict(self.shell.user_ns)))
            result.error_in_exec = None  # so that Run All goes on
        elif re.match(r"check\(", source):
            for other in self.others:  # their answers may rest on the one that has just passed
                carry_over(other)
            self._run_what_is_ready()

    def _needs(self, error: BaseException | None) -> str:
        """The exercise to wait for. One that has failed its check is not waited for: there the notebook stops."""
        if isinstance(error, NameError):
            return next((cell.needs for cell in self.cells if error.name in cell.binds), "")
        waits = isinstance(error, Withheld) and error.exercise in self.awaited and not checked(error.exercise)
        return error.exercise if waits else ""  # type: ignore[union-attr]

    def _run_what_is_ready(self) -> None:
        """Each cell sees the names as they were in its own place, and spoils none that a cell below has set."""
        names, queue, self.cells = self.shell.user_ns, self.cells, []
        now = {name: names[name] for name in self.taken - EXERCISES.keys() if name in names}
        fresh: dict[str, Any] = {}
        try:
            for cell in queue:
                if not EXERCISES[cell.needs].answer:
                    self.cells.append(cell)
                    continue
                names.update(now | {name: cell.saw[name] for name in now if name in cell.saw} | fresh)
                self._run(cell)
                fresh |= {name: names[name] for name in cell.binds if name in names}
        finally:
            names.update(now)

    def _run(self, cell: _Cell) -> None:
        try:
            tree = ast.parse(self.shell.transform_cell(cell.source))
            last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, "<a cell from above>", "exec"), self.shell.user_ns)
            if last and (value := eval(ast.unparse(last), self.shell.user_ns)) is not None:
                display(value)
            print(f"That was a cell from above, which was waiting for your `{cell.needs}`.")
        except Exception as error:
            cell.needs = error.exercise if isinstance(error, Withheld) else self._needs(error)
            if cell.needs:
                self.cells.append(cell)
            else:
                print(
                    f"A cell from above raised {type(error).__name__}: {error}. Run it again:\n{cell.source}"
                )
