"""Running one check on one answer. Notebooks, the grader and the tests all come through here."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_lib.classroom import expect
from course_lib.classroom.expect import Mistake
from course_lib.classroom.registry import BLANK, Answer, Check
from course_lib.errors import Withheld
from course_lib.exercise import EXERCISES, experiments

BORROWED = (
    "this answer calls the library's own version of the exercise, which earns nothing. Write the steps out."
)
_NOT_IN_PLACE = "Write `x = x - y`, not `x -= y`, and copy before you assign to a slice."
_TIPS = {  # for error messages that do not say what to do
    "call numpy() on Tensor": "Later cells train through this function, so keep to torch, and leave out NumPy.",
    "in-place operation": _NOT_IN_PLACE,
    "Integers to negative integer powers": "Make the base a float first, for example with `* 1.0`.",
}


@dataclass(frozen=True)
class Verdict:
    passed: bool
    advice: str = ""
    wrong: bool = False  # it ran to its end, and the check found fault with it


class _Crash(Mistake):
    """The answer raised an error."""


@dataclass
class _Calls:
    """What has been seen of an answer's calls."""

    arguments: list[tuple[Any, ...]] = field(default_factory=list)
    operations: int = 0  # the functions that its latest call has called


def judge(check: Check, answer: Any, seed: int) -> Verdict:
    """Try `answer` on inputs drawn from `seed`. The caller's random state is left as it was."""
    if not callable(answer):
        return Verdict(
            False, f"this name holds {expect.describe(answer)}, not a function. Run its cell again."
        )
    with _on_trial(check.name), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        try:
            watched = _watched(check.name, answer, calls := _Calls())
            check.test(watched)
            _meets_later_demands(check, watched, calls)
        except Mistake as mistake:
            return Verdict(False, str(mistake), wrong=not isinstance(mistake, _Crash))
        except AssertionError as failed:  # an instructor's check
            return Verdict(False, str(failed) or "it fails this check.")
        except Withheld as missing:
            waiting = f"it cannot be tried until your `{missing.exercise}` has passed. Do that one first."
            return Verdict(False, BORROWED if missing.exercise == check.name else waiting)
        except Exception as error:
            return Verdict(
                False, f"the check could not use what it returned ({type(error).__name__}: {error})."
            )
    return Verdict(True)


def _meets_later_demands(check: Check, answer: Answer, calls: _Calls) -> None:
    """Try a right answer again on the check's largest inputs, changed in the ways in which later cells' are."""
    args = max(
        calls.arguments, key=lambda args: sum(np.prod(getattr(arg, "shape", 0)) for arg in args), default=()
    )
    if check.gradient and args:
        followed = [arg.detach().requires_grad_() if _is_float(arg) else arg for arg in args]
        result = answer(*followed)
        first = result[0] if isinstance(result, tuple) else result
        advice = "no gradient reaches its inputs, and later cells train through it. Is something detached?"
        expect.require(not _is_float(first) or first.requires_grad, advice)
    if check.batch and args:
        shapes, operations = [], []
        for size in (2, 1, 65):
            rows = np.arange(size) % len(args[check.batch[0]])
            result = answer(*(arg[rows] if index in check.batch else arg for index, arg in enumerate(args)))
            shapes.append(getattr(result[0] if isinstance(result, tuple) else result, "shape", ()))
            operations.append(calls.operations)
        advice = (
            f"a batch of one gives the shape {tuple(shapes[1])}. Does a squeeze() take one axis too many?"
        )
        expect.require(len(shapes[1]) == len(shapes[0]), advice)
        advice = "it is right, but loops over its batch, and later cells would wait for that. Work on all rows at once."
        expect.require(operations[2] < operations[0] + 60, advice)


def _is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


@contextmanager
def _on_trial(name: str) -> Iterator[None]:
    """Set aside any earlier answer to `name` and every experiment, and keep the check's calls out of the counts."""
    earlier, EXERCISES[name].answer = EXERCISES[name].answer, None
    calls = {other: exercise.calls for other, exercise in EXERCISES.items()}
    tried = experiments()
    for other in tried:
        EXERCISES[other].experiment = None
    try:
        yield
    finally:
        EXERCISES[name].answer = earlier
        for other, exercise in EXERCISES.items():
            exercise.calls, exercise.experiment = calls.get(other, 0), tried.get(other)


def _watched(name: str, answer: Answer, calls: _Calls) -> Answer:
    """`answer`, with the faults that any exercise can have turned into advice."""
    reference = EXERCISES[name].reference.__code__

    def call(*args: Any, **kwargs: Any) -> Any:
        borrowed, calls.operations = False, 0
        calls.arguments += [] if kwargs else [args]

        def watch(frame: FrameType, event: str, _: Any) -> None:
            nonlocal borrowed
            borrowed = borrowed or frame.f_code is reference
            calls.operations += event in ("call", "c_call")

        inputs = [arg for arg in [*args, *kwargs.values()] if isinstance(arg, Tensor | np.ndarray)]
        before = [_contents(arg) for arg in inputs]
        profiler = sys.getprofile()
        sys.setprofile(watch)
        try:
            result = answer(*args, **kwargs)
            borrowed = borrowed or sys.getprofile() is not watch  # it has hidden what it called
        except (Mistake, Withheld):
            raise  # from a function that the check gave to the answer, or from another exercise
        except NotImplementedError as error:
            blank = traceback.extract_tb(error.__traceback__)[-1].name
            waiting = f"it calls `{blank}`, which is still blank. Run the check of that exercise first."
            advice = waiting if blank != name and blank in EXERCISES else BLANK
            raise _Crash(_crash_report(error, answer, args) if error.args else advice) from None
        except (Exception, SystemExit) as error:
            raise _Crash(_crash_report(error, answer, args)) from None
        finally:
            sys.setprofile(profiler)
        expect.require(not borrowed, BORROWED)
        expect.require(
            before == [_contents(arg) for arg in inputs],
            f"it changes one of its arguments in place, and the caller still needs that.\n{_NOT_IN_PLACE}",
        )
        return result

    return call


def _contents(value: Tensor | np.ndarray) -> bytes:
    return (value.detach().to(torch.cdouble).numpy() if isinstance(value, Tensor) else value).tobytes()


def _crash_report(error: BaseException, answer: Answer, args: tuple[Any, ...]) -> str:
    own_file = getattr(getattr(answer, "__code__", None), "co_filename", None)
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename == own_file]
    place = f"\nThe line: {lines[-1]}" if lines and lines[-1] else ""
    given = "; ".join(expect.describe(arg) for arg in args)
    tips = "".join(f"\n{tip}" for symptom, tip in _TIPS.items() if symptom in str(error))
    return f"it raised {type(error).__name__}: {str(error)[:300]}{place}\nIt was given: {given}.{tips}"
