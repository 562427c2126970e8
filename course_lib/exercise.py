"""The `@exercise` marker: library code that a student's version can stand in for.

A marked function looks up, each time it is called, whether the student has passed its check. If so
their function runs instead, wherever the call came from: a notebook, a model or a training loop.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass
class Exercise:
    """One marked function, and who answers its calls."""

    reference: Callable[..., Any]  # the library's version
    dispatcher: Callable[..., Any]  # what callers hold
    answer: Callable[..., Any] | None = None  # the student's version, once it has passed
    calls: int = 0
    experiment: Callable[..., Any] | None = None  # from `use`; it need not pass, and it comes first
    adapt: Callable[..., Any] | None = None  # wraps an answer that may be called with other kinds of array

    def call(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call a student's `function`."""
        if self.adapt:
            return self.adapt(function)(*args, **kwargs)
        return _beside_its_inputs(function, args, kwargs)


EXERCISES: dict[str, Exercise] = {}


def exercise_name(qualified_name: str) -> str:
    """What a notebook calls it: a function keeps its name; `HFSQ.forward` becomes `hfsq_forward`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", qualified_name)
    return words.replace(".", "_").lower()


@overload
def exercise(function: Function) -> Function: ...
@overload
def exercise(*, name: str) -> Callable[[Function], Function]: ...
def exercise(function: Function | None = None, *, name: str = "") -> Any:
    """Mark a function or a method as one that students write.

    Answers are stored under the exercise's name, so one that is renamed keeps it by `@exercise(name="old_name")`.
    """
    if function is None:
        return lambda function: _registered(function, name)
    return _registered(function, exercise_name(function.__qualname__))


def _registered(function: Function, name: str) -> Function:
    """Enter `function` as the reference of the exercise `name`, and return what callers are to hold."""
    known = EXERCISES.get(name)
    if known and known.reference.__module__ != function.__module__:
        if function.__module__.startswith(("course_lib.", "course_systems.")):
            raise ValueError(f"Two exercises are called {name}; answers are found by name, so rename one.")
        return cast(Function, known.dispatcher)  # a notebook is showing the class, with this method blank

    @functools.wraps(function)
    def dispatcher(*args: Any, **kwargs: Any) -> Any:
        entry.calls += 1
        if experiment := entry.experiment:
            entry.experiment = None  # while it runs, so that it can build on the function that it replaces
            try:
                return entry.call(experiment, args, kwargs)
            finally:
                entry.experiment = experiment
        return entry.call(entry.answer, args, kwargs) if entry.answer else entry.reference(*args, **kwargs)

    entry = EXERCISES[name] = Exercise(function, dispatcher)
    return cast(Function, dispatcher)


def experiments() -> dict[str, Callable[..., Any]]:
    """The functions that `use` has put in, by exercise."""
    return {name: entry.experiment for name, entry in EXERCISES.items() if entry.experiment}


def _beside_its_inputs(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a student's function. It was checked on the CPU, so on a GPU the tensors that it makes go there too."""
    for argument in args:
        if hasattr(getattr(argument, "device", None), "type") and argument.device.type != "cpu":
            with argument.device:
                return function(*args, **kwargs)
    return function(*args, **kwargs)
