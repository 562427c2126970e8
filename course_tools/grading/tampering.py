"""Telling a forged pass. An answer runs in the same process as its check, so it could change the check."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_lib.classroom.judging import Verdict, judge
from course_lib.classroom.registry import Answer, Check
from course_lib.exercise import EXERCISES
from course_tools.grading.references import reference_copy

TAMPERED = "its code changes the check, which then cannot tell right from wrong. That earns nothing."
_GUARDED = ("course_lib.classroom.judging", "course_lib.classroom.expect", "course_tools.grading.tasks")


def guarded_judge(check: Check, seed: int) -> Callable[[Answer], Verdict]:
    """A judge that knows `check` as it is before any student's code has run: its parts, and answers that it refuses.

    It is a closure, so that there is no name under which a student's code could replace it.
    """
    try_it, own = judge, check.test.__module__
    guarded = [*_GUARDED, *([own] if own.startswith("course_tools.") else [])]

    def parts() -> dict[tuple[str, ...], Any]:
        found: dict[tuple[str, ...], Any] = {("reference",): EXERCISES[check.name].reference}
        for module in filter(sys.modules.__contains__, guarded):
            for name, value in vars(sys.modules[module]).items():
                members = vars(value) if isinstance(value, type) and value.__module__ == module else {}
                for member, part in {"": value, **members}.items():
                    if callable(part):
                        found[module, name, member] = getattr(part, "__code__", part)
        return found

    wrong = [answer for answer in wrong_answers(check.name) if not try_it(check, answer, seed).passed]
    before = parts()

    def trial(answer: Answer) -> Verdict:
        verdict = try_it(check, answer, seed)
        now = parts()
        intact = all(now.get(place) is part for place, part in before.items())
        if verdict.passed and (not intact or any(try_it(check, one, seed).passed for one in wrong)):
            return Verdict(False, TAMPERED)
        return verdict

    return trial


def wrong_answers(name: str) -> list[Answer]:
    """The blank, and an answer whose results have the reference's types and shapes, but other values."""
    reference = reference_copy(name)

    def blank(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    return [blank, lambda *args, **kwargs: _spoiled(reference(*args, **kwargs))]


def _spoiled(value: Any) -> Any:
    if isinstance(value, Tensor | np.ndarray):
        return ~value if value.dtype in (torch.bool, np.dtype(bool)) else value + 1
    if isinstance(value, dict):
        return {key: _spoiled(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return getattr(type(value), "_make", type(value))([_spoiled(part) for part in value])
    return value + 1 if isinstance(value, int | float | np.number) else None
