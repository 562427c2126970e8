"""What a worker is told. An answer shares a process with its check, so it can read all that its worker knows.

No worker is given the rules file, a rubric or the seed of a test set. Of the instructor's code, each gets only the
functions that its own checks need.
"""

import base64
import functools
import io
from enum import IntEnum
from typing import Any

import cloudpickle

from course_lib.classroom.outline import outline
from course_tools.grading.rules import Rules


class Clearance(IntEnum):
    COURSE = 0  # only what the students' notebooks hold
    ADDED = 1  # the instructor's own exercises too, with their references
    PRIVATE = 2  # the private checks too


def briefing(rules: Rules, chapter: str, clearance: Clearance) -> dict[str, Any]:
    """The arguments of `Tasks.prepare`."""
    names, added = list(rules.checks(chapter)), rules.added_to(chapter)
    references, tests = {}, {}
    if clearance >= Clearance.ADDED:
        references = {one.name: one.reference for one in added}
        tests = {(one.name, ""): one.test for one in added}
    if clearance >= Clearance.PRIVATE:
        tests |= {(name, one.name): one.test for name in names for one in rules.private_of(name)}
    return {
        "chapter": chapter,
        "seed": rules.seed,
        "marked": names,
        "code": outline(chapter).code,
        "added": {one.name: one.cells(rules.source).given for one in added},
        "functions": pickled((references, tests)),
    }


def pickled(functions: object) -> str:
    """Functions of the rules file with the values that they use. Pickles go to a worker, and never come from one."""
    content = io.BytesIO()
    _Pickler(content).dump(functions)
    return base64.b64encode(content.getvalue()).decode()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Rules):  # a check that reads `rules.seed` must not bring all the rest with it
            return functools.partial(Rules, format=value.format, seed=value.seed), ()
        return super().reducer_override(value)
