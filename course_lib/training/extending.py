"""Keeping track of a user's own code, so that what it trained is never taken for the course's own system.

A checkpoint holds only the names of such classes and functions. Nothing is ever imported by those names.
"""

import inspect
from collections.abc import Callable
from typing import Any

from torch import nn

from course_lib.exercise import experiments

STOCK = ("course_lib", "course_systems", "torch")


def name_of(code: Any) -> str:
    """A class's or a function's name, without its module's: that is `__main__` one day and a file the next."""
    code = getattr(code, "func", code)  # of a functools.partial
    return getattr(code, "__name__", type(code).__name__)


def _is_stock(kind: type) -> bool:
    parts = [kind, *(filter(inspect.isfunction, vars(kind).values()) if "course_" in kind.__module__ else [])]
    return all(part.__module__.partition(".")[0] in STOCK for part in parts)


def own_classes(model: nn.Module, place: str = "model") -> dict[str, str]:
    """The outermost parts of `model` whose class is not the course's or torch's, by their place in it."""
    if not _is_stock(type(model)):
        return {place: type(model).__name__}
    inner = (own_classes(part, f"{place}.{name}") for name, part in model.named_children())
    return {where: name for found in inner for where, name in found.items()}


def own_code(model: nn.Module | None = None, **functions: Callable[..., Any] | None) -> dict[str, str]:
    """What a run records: the user's classes in `model`, the `functions` that are given, and any experiment."""
    given = {role: name_of(function) for role, function in functions.items() if function is not None}
    tried = {f"use({name})": name_of(function) for name, function in experiments().items()}
    return (own_classes(model) if model is not None else {}) | given | tried


def in_words(own: dict[str, str]) -> str:
    return ", ".join(f"{name} as {role}" for role, name in own.items()) or "the course's code alone"


def labelled(system: str, model: nn.Module) -> str:
    """The name of a row of results: the system's, unless `model` is not what that name means."""
    own = own_code(model) | getattr(model, "trained_with", {})
    return f"{system} with {', '.join(dict.fromkeys(own.values()))}" if own else system
