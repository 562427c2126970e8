"""Marking submissions, several at a time, each out of what it was set."""

import os
import queue
import threading
from collections.abc import Generator
from dataclasses import replace

import psutil

from course_lib.classroom.outline import outline
from course_lib.errors import CourseError
from course_tools.grading.conditions import Conditions
from course_tools.grading.limits import MB, Limits
from course_tools.grading.marks import EARLIER_RELEASE, NOT_GRADED, Marks
from course_tools.grading.reading import Work
from course_tools.grading.runner import SandboxRunner
from course_tools.grading.scoring import mark_answers
from course_tools.grading.scratch import ComputerFault
from course_tools.grading.submissions import Submission, digest
from course_tools.grading.worker_process import Interrupted, Stopped

OTHER_QUESTIONS = "its notebook has a written question that these rules lack"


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
        points = _set_for(work, runner.conditions)
        if newer := [name for name in work.newer if name not in rules.drop]:
            marks.notes.append(EARLIER_RELEASE + ", ".join(newer))
        marks.max_score = sum(points.values()) + sum(
            one.points for name in points for one in rules.private_of(name)
        )
        try:
            return mark_answers(marks, work, runner, points)
        except Stopped as stopped:
            return replace(marks, status=f"{NOT_GRADED}its code could not be read: {stopped}")
        except ComputerFault:
            raise
        except CourseError as error:
            unloadable[chapter] = str(error)
        finally:
            runner.end_submission()
    return replace(marks, status=NOT_GRADED + unloadable[chapter], outcomes=[])


def _set_for(work: Work, conditions: Conditions) -> dict[str, float]:
    """The exercises that this notebook was set, with their points.

    An upgrade may have added some since the lab went out. A notebook is marked on one of those only if it has it.
    """
    today = conditions.rules.public_points(work.chapter)
    before = conditions.set_before.get(work.chapter, today)
    return {
        name: before.get(name, worth)
        for name, worth in today.items()
        if work.checks(name) or (name in before and name not in work.newer)
    }
