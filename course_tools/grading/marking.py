"""Marking submissions. No stored output is trusted: the checks run again here."""

import hashlib
import os
import queue
import re
import threading
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

import psutil

from course_lib.classroom.outline import outline
from course_lib.classroom.registry import BLANK
from course_lib.errors import CourseError
from course_systems.projects import PROJECTS
from course_tools.grading.answers import Found
from course_tools.grading.collect import Submission
from course_tools.grading.limits import MB, Limits
from course_tools.grading.marks import ABSENT, NOT_GRADED, NOT_TRIED, Marks, Outcome
from course_tools.grading.projects import mark_project
from course_tools.grading.reading import Work
from course_tools.grading.runner import Conditions, Interrupted, SandboxRunner, Stopped
from course_tools.grading.tampering import TAMPERED

LONGEST_CODE = 10_000  # characters of an answer that its feedback shows
OTHER_RULES = "its notebook was released with other points than these"
OTHER_QUESTIONS = "its notebook has a written question that these rules lack"


def digest(submission: Submission) -> str:
    weights = submission.work.weights if submission.work else ""
    return hashlib.sha256(
        ascii((submission.work, submission.problem)).encode() + weights.encode(errors="replace")
    ).hexdigest()[:16]


def only_chapters(submissions: list[Submission], wanted: list[str]) -> list[Submission]:
    """The same submissions, where one for a chapter that was not set has that as its problem."""
    return [
        replace(
            one,
            work=None,
            problem=f"it is {one.work.chapter}, which was not set. Hand in {', '.join(wanted)}.",
        )
        if wanted and one.work and one.work.chapter not in wanted
        else one
        for one in submissions
    ]


def usual_jobs(limits: Limits) -> int:
    """A worker for each core, as long as all of them can reach the memory cap at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, 8, psutil.virtual_memory().available // ((limits.megabytes + 500) * MB)))


def mark_all(
    submissions: list[Submission], conditions: Conditions, jobs: int = 1
) -> Generator[Marks, None, None]:
    """The marks of every submission, in the order in which they are finished."""
    waiting: queue.SimpleQueue[Submission] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Marks | BaseException] = queue.SimpleQueue()
    unloadable: dict[str, str] = {}  # chapters whose checks do not run here, with the cause
    for submission in sorted(submissions, key=lambda one: one.work.chapter if one.work else ""):
        waiting.put(submission)
        if submission.work:
            try:
                conditions.rules.checks(submission.work.chapter)  # import it before the threads do
            except (ImportError, OSError) as error:
                unloadable[submission.work.chapter] = f"{submission.work.chapter} cannot be imported: {error}"

    def work() -> None:
        runner = SandboxRunner(conditions)
        try:
            while not conditions.ending.is_set():
                finished.put(_mark(waiting.get_nowait(), runner, unloadable))
        except (queue.Empty, Interrupted):
            pass
        except BaseException as error:
            finished.put(error)
        finally:
            runner.close()

    threads = [threading.Thread(target=work) for _ in range(min(jobs, len(submissions)))]
    try:
        for thread in threads:
            thread.start()
        for _ in submissions:
            result = _next(finished)
            if isinstance(result, BaseException):
                raise result
            yield result
    finally:
        conditions.ending.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        conditions.ending.clear()


def _next(finished: "queue.SimpleQueue[Marks | BaseException]") -> Marks | BaseException:
    while True:
        try:
            return finished.get(timeout=0.5)  # on Windows, Ctrl-C does not break a wait that has no end
        except queue.Empty:
            continue


def _mark(submission: Submission, runner: SandboxRunner, unloadable: dict[str, str]) -> Marks:
    marks = Marks(submission.name, submission.origin, digest(submission), submission.sender)
    if (work := submission.work) is None:
        return replace(marks, status=submission.problem)
    rules, chapter = runner.conditions.rules, work.chapter
    marks.chapter = chapter
    marks.questions, marks.headings = rules.questions(chapter), rules.headings(chapter)
    marks.written = work.written if rules.written else work.written[len(outline(chapter).written) :]
    marks.outputs = work.outputs if marks.written else []
    marks.notes += [OTHER_QUESTIONS] if work.unknown_questions else []
    if chapter not in unloadable:
        points = runner.conditions.set_before.get(chapter) or rules.public_points(chapter)
        if newer := [name for name in work.newer if name in points]:
            points = {name: worth for name, worth in points.items() if name not in newer}
            marks.notes.append(f"an earlier release's notebook, so marked without {', '.join(newer)}")
        marks.max_score = sum(points.values()) + sum(
            one.points for name in points for one in rules.private_of(name)
        )
        try:
            return _mark_answers(marks, work, runner, points)
        except Stopped as stopped:
            return replace(marks, status=f"its code could not be read: {stopped}")
        except CourseError as error:
            unloadable[chapter] = str(error)
        finally:
            runner.end_submission()
    return replace(marks, status=NOT_GRADED + unloadable[chapter], outcomes=[])


@dataclass
class _Result:
    passed: bool
    advice: str
    crashed: bool = False  # so it may only lack something that the rest of the notebook gives it
    stopped: bool = False
    unusual: list[str] = field(default_factory=list)


def _mark_answers(marks: Marks, work: Work, runner: SandboxRunner, points: dict[str, float]) -> Marks:
    if work.released_points is not None and work.released_points != points:
        marks.notes.append(OTHER_RULES)
    read, may_rerun = runner.ask(work.chapter, "find", cells=work.code), True
    if read["meddles"]:
        marks.notes.append("read it, since its code changes how the notebook checks")
    programs: dict[str, tuple[list[str], str]] = {}  # of the answers that pass
    for name, worth in points.items():
        found = Found(**read["answers"][name])
        # Each way to run the answer: first only what it needs, in each reading, then the notebook from the top.
        ways: list[dict[str, Any]] = [
            {"task": "judge", "program": program, "answer": answer}
            for program, answer in zip(found.programs, found.answers, strict=False)
        ]
        result, reading = _Result(False, found.problem), 0
        for index, way in enumerate(ways):
            tried = _judge(runner, work.chapter, name, "", way)
            if tried.passed or index == 0:
                result, reading = tried, index
            if tried.passed:
                break
        way = ways[reading] if ways else {}
        if not result.passed and may_rerun and (result.crashed or not found.isolated):
            passed = [one.exercise for one in marks.outcomes if one.passed and not one.private]
            way = {"task": "rerun", "cells": work.code, "passed": passed}
            tried = _judge(runner, work.chapter, name, "", way)
            if tried.stopped and not result.stopped:
                may_rerun = False
                marks.notes.append(f"{name}: run it by hand, since a run from the top was stopped")
            elif tried.passed or (result.crashed and not tried.crashed):
                result = tried

        if result.passed and ways:
            programs[name] = found.programs[reading], found.answers[reading]
        results = {"": result}
        marks.outcomes.append(Outcome(name, "", worth, result.passed, result.advice))
        for private in runner.conditions.rules.private_of(name):
            own = results[private.name] = (
                _judge(runner, work.chapter, name, private.name, way)
                if result.passed
                else _Result(False, NOT_TRIED)
            )
            marks.outcomes.append(Outcome(name, private.name, private.points, own.passed, own.advice))
        marks.code |= {name: found.answers[reading][:LONGEST_CODE]} if found.answers else {}
        marks.verbatim += [name] if found.verbatim else []
        marks.notes += [f"{name}: {note}" for note in _notes(found, list(results.values()))]
    if work.chapter in PROJECTS:
        marks.project = mark_project(
            work, runner, programs, [name for name in points if name not in programs]
        )
    marks.notes = list(dict.fromkeys(marks.notes))
    return marks


def _notes(found: Found, results: list[_Result]) -> list[str]:
    """What the instructor should look at in one answer. The first of `results` is its public check's."""
    notes = [one.advice.partition(". ")[0].rstrip(".")[:80] for one in results if one.stopped]
    if any(one.advice.startswith(TAMPERED) for one in results):
        notes.append("a forged pass: its code changes the check")
    if found.problem not in ("", BLANK) and not results[0].passed:
        notes.append("not found" if found.problem == ABSENT else "syntax error")
    if unusual := sorted({*found.unusual, *results[0].unusual}):
        notes.append(f"read it, since it uses {', '.join(unusual)}")
    if missing := re.search(r"No module named '([\w.]{1,80})'", results[0].advice):
        notes.append(f"needs {missing[1]}, which is not installed here")
    return notes


def _judge(runner: SandboxRunner, chapter: str, name: str, private: str, way: dict[str, Any]) -> _Result:
    try:
        match runner.ask(chapter, name=name, private=private, **way):
            case {"passed": bool(passed), "advice": str(advice), "crashed": bool(crashed), **rest}:
                unusual = _printable(str(rest.get("unusual", ""))).split()
                return _Result(passed, _printable(advice), crashed, unusual=unusual)
        raise Stopped("it interfered with its check.")
    except Stopped as stopped:
        return _Result(False, _printable(str(stopped)), stopped=True)


def _printable(advice: str) -> str:
    """Students' code has had a hand in this text, so it may be of any length and hold anything."""
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in advice[:2000])
