"""Running students' code in workers, so that a hang, a crash or a hog costs that answer alone."""

from dataclasses import replace
from typing import Any

from course_lib.errors import CourseError
from course_tools.grading.advice import without_its_words
from course_tools.grading.clearance import Clearance, briefing
from course_tools.grading.conditions import Conditions
from course_tools.grading.worker_process import Raised, Stopped, WorkerProcess

PROJECT_SECONDS = 120  # that a project's model has for the test data, beyond a check's limit


class SandboxRunner:
    """Keeps a worker for each clearance, and replaces one whenever a task may have left something behind."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.workers: dict[Clearance, WorkerProcess] = {}

    def ask(self, chapter: str, task: str, clearance: Clearance = Clearance.COURSE, **arguments: Any) -> Any:
        """The result of one of `Tasks`. Raises Stopped if there is none, and CourseError if that is not its fault."""
        conditions, limits = self.conditions, self.conditions.limits
        if task == "perform":
            limits = replace(limits, seconds=limits.seconds + PROJECT_SECONDS)
            clearance = Clearance.PRIVATE if conditions.rules.has_secrets else clearance
        contained = conditions.sandboxed or conditions.user is not None
        key = clearance if contained else Clearance.PRIVATE  # else nothing would keep two workers apart
        try:
            return self._ready(key, chapter, imports=task == "rerun").run(task, arguments, limits)
        except Raised as raised:
            raise Stopped(self.for_the_student(str(raised), clearance)) from None
        finally:
            if key in self.workers and not self.workers[key].sound:
                self.workers.pop(key).close()

    def for_the_student(self, advice: str, clearance: Clearance) -> str:
        """What may be passed on of the advice from a task. Every word that a worker sends a student comes this way."""
        if advice and (clearance > Clearance.COURSE or self.conditions.secrets_within_reach):
            return without_its_words(advice, self.conditions.rules.source)
        return advice

    def end_submission(self) -> None:
        for key in [key for key, worker in self.workers.items() if worker.used]:
            self.workers.pop(key).close()

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()

    def _ready(self, key: Clearance, chapter: str, imports: bool) -> WorkerProcess:
        if key in self.workers and self.workers[key].gone.is_set():
            self.workers.pop(key).close()
        if key not in self.workers:
            self.workers[key] = WorkerProcess(self.conditions)
        worker = self.workers[key]
        try:
            if worker.chapter != chapter:
                worker.load(chapter, "prepare", briefing(self.conditions.rules, chapter, key))
            if imports and chapter not in worker.imported:
                worker.load(chapter, "import_all", {})
                worker.imported.add(chapter)
        except Stopped as stopped:
            self.workers.pop(key).close()
            said = worker.last_words.strip().rpartition("\n")[2]
            raise CourseError(f"{chapter}'s checks do not run on this computer: {said or stopped}") from None
        return worker
