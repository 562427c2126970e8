"""What the worker does. `prepare` runs only the course's code and the instructor's; the others, a student's."""

import base64
import os
import pickle
import random
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from course_lib.classroom.defining import define, fresh_names, run
from course_lib.classroom.finding import checked_by, not_among, set_up, with_own_modules
from course_lib.classroom.judging import Verdict
from course_lib.classroom.registry import Answer, Check, chapter_checks
from course_lib.classroom.statements import Statement, magics_not_run, statements
from course_lib.errors import CourseError, Withheld
from course_lib.exercise import EXERCISES, Exercise
from course_tools.grading.answers import find, in_order, is_isolated, meddles, unusual
from course_tools.grading.references import try_reference
from course_tools.grading.tampering import guarded_judge

LONGEST_ADVICE = 2000  # characters
_UNDEFINED = "it could not be defined."
_CRASHES = ("it raised ", "the check could not use", "this name holds", _UNDEFINED)


class Tasks:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        tqdm.monitor_interval = 0  # or a check's progress bar starts a thread, and the worker cannot fork
        self.chapter, self.seed = "", 0
        self.code: list[Statement] = []  # the chapter's, as students get it
        self.given: list[Statement] = []  # the part of that which an answer may lean on
        self.marked: list[str] = []  # the exercises that are set
        self.exercises: list[str] = []  # the chapter's, dropped ones too, and the instructor's
        self.trials: dict[tuple[str, str], Callable[[Answer], Verdict]] = {}  # by exercise and private check

    def prepare(
        self,
        chapter: str,
        seed: int,
        marked: list[str],
        code: list[str],
        added: dict[str, str],
        functions: str,
    ) -> None:
        """Load a chapter, and run its checks once, so that no answer is charged for their lazy imports.

        The arguments are those of `clearance.briefing`, and come from the grader alone.
        """
        self.chapter, self.seed, self.marked, self.code = chapter, seed, marked, statements(code)
        self.given = set_up(self.code) + statements(list(added.values()))
        self.exercises = [*chapter_checks(chapter), *added]
        references, tests = pickle.loads(base64.b64decode(functions))
        for name in added:
            reference = references.get(name) or _withheld(name)
            EXERCISES[name] = Exercise(reference, reference)
        checks = {(name, ""): check for name, check in chapter_checks(chapter).items() if name in marked}
        checks |= {
            (name, private): Check(name, 0, 0, "core", test) for (name, private), test in tests.items()
        }
        for (name, private), check in checks.items():
            if not (verdict := try_reference(check, seed)).passed:
                raise CourseError(f"the reference for {name} fails here: {verdict.advice}")
            self.trials[name, private] = guarded_judge(check, seed)

    def import_all(self) -> None:
        """Import what the chapter does, once for all the reruns to come."""
        for statement in self.given:
            if statement.kind == "import":
                run(statement.source, "<given>", {})

    def find(self, cells: list[str]) -> dict[str, Any]:
        written = statements(cells)
        notebook, own, answers = self.given + written, not_among(self.code, written), {}
        for name in self.marked:
            found = find(name, notebook, set(self.exercises) - {name})
            found.programs = [with_own_modules(program, own) for program in found.programs]
            answers[name] = asdict(found) | {"isolated": is_isolated(found, own, notebook)}
        return {"answers": answers, "meddles": meddles(own), "magics": magics_not_run(cells, own)}

    def judge(self, name: str, private: str, program: list[str], answer: str) -> dict[str, Any]:
        """Run `program`, then check the function that its statement `answer` defines."""
        self._seed()
        sys.path.insert(0, os.getcwd())  # for a module that %%writefile makes
        references = {other: EXERCISES[other].dispatcher for other in self.exercises if other != name}
        report = self._reporter(name, private)
        return report(*define(name, program, answer, references))

    def rerun(self, name: str, private: str, cells: list[str], passed: list[str]) -> dict[str, Any]:
        """Run the student's own code from the top, and check `name` where the notebook does.

        As in the notebook, each of the answers that have `passed` takes its reference's place after its check.
        """
        self._seed()
        sys.path.insert(0, os.getcwd())  # for a module that %%writefile makes
        program = in_order(self.code, statements(cells))
        # Its last check is the moment, unless it has none or is defined again below.
        moments = [index for index, one in enumerate(program) if checked_by(one) == name][-1:]
        if not moments or any(name in one.binds for one in program[moments[0] :]):
            moments.append(len(program))
        names, report = fresh_names(), self._reporter(name, private)
        try:
            for start, moment in zip([0, *moments], moments, strict=False):
                for index in range(start, moment):
                    self._step(program[index], f"<statement {index}>", names, name, passed)
                if (result := report(names.get(name), []))["passed"]:
                    break
        finally:
            for exercise in EXERCISES.values():
                exercise.answer = exercise.experiment = None
        own = [one.source for one in not_among(self.code, program[: moments[-1]])]
        own = [source for source in own if not source.startswith("def set_up_colab(")]  # each lab has its own
        return result | {"unusual": " ".join(unusual(own))}

    def perform(
        self,
        programs: dict[str, tuple[list[str], str]],
        weights: str,
        inputs: str,
        trained: bool,
        preset: str,
    ) -> str:
        """Run a project's model on the `inputs`. They, the `weights` and the result are files, in base64.

        Answers are checked at smoke size. A model has the size that its weights state, or else that of `preset`.
        """
        from course_systems.projects.entries import decoded, encoded
        from course_systems.projects.performing import perform

        os.environ["COURSE_PRESET"] = preset
        try:
            return encoded(perform(self.chapter, decoded(weights), decoded(inputs), trained, programs))
        finally:
            os.environ["COURSE_PRESET"] = "smoke"
            for exercise in EXERCISES.values():
                exercise.answer = None

    def _step(
        self, one: Statement, file_name: str, names: dict[str, Any], name: str, passed: list[str]
    ) -> None:
        other = checked_by(one)
        if not other:
            sys.path_importer_cache.pop(os.getcwd(), None)  # a module may just have been written there
            run(one.source, file_name, names)
        elif (
            other != name and other in self.exercises and names.get(other) is not EXERCISES[other].dispatcher
        ):
            EXERCISES[other].answer = names.get(other) if other in passed else None
            names[other] = EXERCISES[other].dispatcher

    def _seed(self) -> None:
        random.seed(self.seed)
        np.random.seed(self.seed)
        torch.manual_seed(self.seed)

    def _reporter(self, name: str, private: str) -> Callable[[Any, list[str]], dict[str, Any]]:
        """What turns an answer into a task's result. Take it before the student's code runs."""
        trial = self.trials[name, private]

        def report(function: Any, errors: list[str]) -> dict[str, Any]:
            verdict = Verdict(False, _UNDEFINED) if function is None else trial(function)
            passed = not verdict.advice and verdict.passed  # a failure always has advice
            return {
                "passed": passed,
                "advice": "" if passed else "\n".join([verdict.advice, *errors])[:LONGEST_ADVICE],
                "crashed": bool(errors) or verdict.advice.startswith(_CRASHES),
            }

        return report


def _withheld(name: str) -> Answer:
    """Stands where an instructor's reference would, in a worker that is not told it."""

    def absent(*args: Any, **kwargs: Any) -> Any:
        raise Withheld(name)

    return absent
