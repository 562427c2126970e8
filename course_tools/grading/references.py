"""Treating an exercise's reference as if it were a student's answer, to try a check out."""

from types import FunctionType

from course_lib.classroom.judging import Verdict, judge
from course_lib.classroom.registry import Answer, Check
from course_lib.exercise import EXERCISES


def try_reference(check: Check, seed: int) -> Verdict:
    return judge(check, reference_copy(check.name), seed)


def reference_copy(name: str) -> Answer:
    """The reference, with code of its own, so that a check does not take it for a call to the library."""
    reference = EXERCISES[name].reference
    copy = FunctionType(reference.__code__.replace(), reference.__globals__, closure=reference.__closure__)
    copy.__defaults__, copy.__kwdefaults__ = reference.__defaults__, reference.__kwdefaults__
    return copy
