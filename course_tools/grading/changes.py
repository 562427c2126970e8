"""Saying how a row's marks have changed, and why."""

from course_tools.grading.journal import VERSION
from course_tools.grading.marks import OK, Marks

SETTINGS = {  # that a mark depends on
    "rules": "rules file",
    "seed": "seed",
    "timeout": "timeout",
    "memory": "memory limit",
    VERSION: VERSION,
}


def change(old: Marks, new: Marks) -> str:
    """A sentence, if `new` has other marks for code or for a project than `old` had."""
    if old.status != OK or (_figures(old), old.points, old.chapter) == (
        _figures(new),
        new.points,
        new.chapter,
    ):
        return ""
    lost = [name for name, points in old.points.items() if new.points.get(name, 0) < points]
    where = f" It has lost points for {', '.join(lost)}." if lost and old.chapter == new.chapter else ""
    return f"{new.submission}: {_figures(old)} is now {_figures(new)}, since {_cause(old, new)}.{where}"


def _figures(marks: Marks) -> str:
    project = "" if marks.model_score is None else f" and {marks.model_score} for its model"
    return f"{marks.score:g} of {marks.max_score:g}{project}"


def _cause(old: Marks, new: Marks) -> str:
    other = [name for key, name in SETTINGS.items() if old.settings.get(key) != new.settings.get(key)]
    causes = [f"it was marked with another {' and '.join(other)}"] if other else []
    if old.chapter != new.chapter:
        causes.append(f"its file was {old.chapter}, and is {new.chapter}")
    elif old.digest != new.digest:
        causes.append("what was read from its file has changed")
    return ", and ".join(causes) or "the same answers have given another result"
