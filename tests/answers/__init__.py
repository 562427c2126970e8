"""Answers that students might give, a module a chapter. Each is the solution with one edit."""

import importlib
import textwrap
from dataclasses import dataclass

from course_lib.classroom.sources import exercise_sources


@dataclass(frozen=True)
class Wrong:
    """The solution with `old` replaced by `new`. The check must refuse it, with `advice` in its message."""

    old: str
    new: str
    advice: str


@dataclass(frozen=True)
class Right:
    """Another correct way: the solution with `old` replaced by `new`. An empty `old` is the whole body."""

    old: str
    new: str


def answers(chapter, name, kind):
    listed = importlib.import_module(f"answers.ch{chapter}").ANSWERS[name]
    return [answer for answer in listed if isinstance(answer, kind)]


def edited(name, edit):
    source = exercise_sources()[name]
    if not edit.old:
        return source.blank.replace("    raise NotImplementedError", textwrap.indent(edit.new, "    "))
    head = source.blank.removesuffix("    raise NotImplementedError")
    body = source.solved.removeprefix(head)
    assert edit.old in body, f"{edit.old!r} is no longer in the solution"
    return head + body.replace(edit.old, edit.new)
