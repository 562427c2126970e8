"""Which answers in a student's notebooks pass. No file of theirs changes, and no code of theirs runs uncontained.

An answer that is the one in `my_answers` has passed. Any other is tried once, apart from its notebook, in the
grader's sandbox. Where there is no sandbox, its last check in the notebook stands.
"""

import contextlib
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from course_lib import settings
from course_lib.classroom.finding import given_code, readings
from course_lib.classroom.outline import outline
from course_lib.classroom.saved import evidence, read_answer
from course_lib.classroom.sources import exercise_sources, withheld
from course_lib.classroom.standalone import is_module_of, own_modules, programs
from course_lib.classroom.statements import statements
from course_lib.errors import CourseError, warn
from course_lib.files import read_text, write_text
from course_tools.students.notebooks import Notebook

# For each exercise that is not blank: whether it passes, or None if only running its check can tell.
Verdicts = dict[str, bool | None]


@dataclass(frozen=True)
class _Trial:
    notebook: Notebook
    name: str
    programs: list[list[str]]
    key: str  # a hash of the programs and their checks
    recorded: bool | None  # what the student's own last check said, if it is likely to have seen this code


def verdicts(folder: Path, answers: Path, notebooks: list[Notebook]) -> dict[Path, Verdicts]:
    """`answers` is the folder of saved answers."""
    found: dict[Path, Verdicts] = {}
    trials = []
    for notebook in notebooks:
        found[notebook.path] = {}
        for name, result in _without_running(notebook, folder, answers).items():
            if isinstance(result, _Trial):
                trials.append(result)
            else:
                found[notebook.path][name] = result
    tried = _remembered_or_tried(trials, folder)
    for trial in trials:
        found[trial.notebook.path][trial.name] = tried.get(trial.key, trial.recorded)
    return found


def _without_running(notebook: Notebook, folder: Path, answers: Path) -> dict[str, bool | None | _Trial]:
    chapter, written = notebook.chapter, statements(notebook.code)
    given, exercises = given_code(chapter), set(outline(chapter).exercises)
    set_up = {one.source for one in given}
    results: dict[str, bool | None | _Trial] = {}
    for name, found in programs(chapter, notebook.code).items():
        if not found:
            if any(one.error for one in written if name in one.binds):
                results[name] = False
            continue
        saved, signed = _saved(answers / f"{name}.py", chapter)
        same = any(is_module_of(saved, chapter, program) for program in found)
        whole = [program for program, _ in readings(name, given + written, exercises - {name})]
        code = "\n".join(source for program in whole for source in program)
        modules = own_modules(code, folder)
        recorded = (same and not modules) or (not saved and notebook.last_checks.get(name)) or None
        reference = {exercise_sources()[name].solved}
        if (same and signed) or any(set(program) - set_up == reference for program in whole):
            results[name] = True
        elif any(module.parent != folder for module in modules):  # a package, which the sandbox is not given
            results[name] = recorded
        else:
            files = [
                f"%%writefile {path.name}\n{path.read_text('utf-8', errors='replace')}" for path in modules
            ]
            key = evidence(f"{name}\n{code}", folder, chapter)
            results[name] = _Trial(notebook, name, [files + program for program in whole], key, recorded)
    return results


def _saved(path: Path, chapter: str) -> tuple[str, bool]:
    try:
        return read_answer(path, chapter) if path.exists() else ("", False)
    except CourseError as error:
        warn(str(error))
        return "", False


def _remembered_or_tried(trials: list[_Trial], folder: Path) -> dict[str, bool]:
    """Each trial's result, by its key. They are remembered in the cache, which only saves time."""
    if not trials:
        return {}
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
    path, results = settings.cache_folder() / "progress" / f"{name}.json", {}
    with contextlib.suppress(CourseError, ValueError, TypeError):
        results = dict(json.loads(read_text(path)))
    if new := _tried([trial for trial in trials if trial.key not in results]):
        results = {trial.key: results[trial.key] for trial in trials if trial.key in results} | new
        with contextlib.suppress(CourseError):
            write_text(path, json.dumps(results))
    return results


def _tried(trials: list[_Trial]) -> dict[str, bool]:
    from course_tools.grading.sandbox import why_no_sandbox

    if not trials or withheld() or why_no_sandbox():  # the grader needs the references
        return {}
    from course_tools.grading.conditions import Conditions
    from course_tools.grading.marking import mark_all, usual_jobs
    from course_tools.grading.marks import OK
    from course_tools.grading.reading import Work
    from course_tools.grading.rules import load_rules
    from course_tools.grading.submissions import Submission

    conditions = Conditions(load_rules(None), sandboxed=True, reruns=False, projects=False)
    by_key = {trial.key: trial for trial in trials}
    submissions = [
        Submission(f"{key} {number}", key, work=Work(trial.notebook.chapter, program, [], None))
        for key, trial in by_key.items()
        for number, program in enumerate(trial.programs)
    ]
    results: dict[str, bool] = {}
    for marks in mark_all(submissions, conditions, usual_jobs(conditions.limits)):
        trial = by_key[marks.origin]
        if marks.status == OK:
            passed = any(one.passed for one in marks.outcomes if one.exercise == trial.name)
            results[trial.key] = passed or results.get(trial.key, False)
        else:
            warn(f"{trial.notebook.path}: {marks.status}")
    return results
