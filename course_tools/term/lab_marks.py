"""One student's mark for one lab, from their attempts. A mark that is not known yet says so, and is never 0."""

from dataclasses import dataclass, field, replace

from course_tools.term.labs import Attempt, Lab
from course_tools.term.policy import LabPolicy
from course_tools.term.students import Student

ABSENT = "nothing handed in"


@dataclass
class Mark:
    """One student's, for one lab or one of its chapters, in the lab's own points."""

    code: float = 0
    written: float = 0
    late: float = 0  # what lateness took
    adjustment: float = 0
    known: bool = True
    excused: bool = False
    notes: list[str] = field(default_factory=list)
    waits_for: str = "unmarked work"  # if it is not known
    as_held: str = ""  # what Canvas or Moodle holds, where that is kept and is no number

    @property
    def value(self) -> float:
        return self.code + self.written - self.late + self.adjustment


@dataclass
class Column:
    """One lab, under the policy."""

    lab: Lab
    policy: LabPolicy
    chapters: dict[str, float]  # those that count, with their points for code and writing
    doubtful: set[str] = field(
        default_factory=set
    )  # those that so few handed in that they may not have been set
    marks: dict[Student, Mark] = field(default_factory=dict)
    unmatched: list[tuple[Attempt, Mark, str]] = field(default_factory=list)  # each with the reason

    @property
    def title(self) -> str:
        return self.policy.title or self.lab.name

    @property
    def most(self) -> float:
        """Where students could choose, each chapter is scaled to the largest."""
        return self.policy.best * max(self.chapters.values()) or sum(self.chapters.values())


def lab_mark(
    column: Column,
    attempts: list[Attempt],
    days_late: float | None = None,
    strays: list[Attempt] | None = None,
) -> Mark:
    """The best attempt at each chapter, once lateness is taken off.

    `days_late` is the instructor's word. `strays` are attempts that nobody was given, and that may be this student's.
    """
    any_late = any(one.days_late for one in attempts)

    def days(attempt: Attempt) -> float:
        return attempt.days_late if days_late is None else days_late * (bool(attempt.days_late) == any_late)

    chosen = []
    for chapter, points in column.chapters.items():
        worth = max(column.chapters.values()) if column.policy.best else points
        own = [_attempt_mark(column, one, worth, days(one)) for one in attempts if one.chapter == chapter]
        chosen.append(max(own, key=_rank) if own else _missing(column, chapter, attempts, strays or []))
        chosen[-1].notes += [f"the best of {len(own)} attempts"] * (len(own) > 1)
    chosen = sorted(chosen, key=_rank, reverse=True)[: column.policy.best or None]

    notes = [ABSENT] * (not attempts) + [
        note for mark in chosen for note in mark.notes if attempts or not mark.known
    ]
    notes += [f"{one.who} was not marked" for one in attempts if one.chapter not in column.chapters]
    code, written, late = (
        sum(getattr(mark, part) for mark in chosen) for part in ("code", "written", "late")
    )
    first_open = next((mark for mark in chosen if not mark.known), Mark())
    return replace(first_open, code=code, written=written, late=late, notes=list(dict.fromkeys(notes)))


def _rank(mark: Mark) -> tuple[float, bool, float]:
    """Of equal marks a known one is better, unless they are 0: the other may yet be more."""
    return round(mark.value, 6), mark.known == bool(mark.value), -mark.late


def _missing(column: Column, chapter: str, attempts: list[Attempt], strays: list[Attempt]) -> Mark:
    """A chapter without an attempt earns 0, but only if it is sure that it was set and was not handed in."""
    if any(one.chapter not in column.lab.points for one in attempts):
        return Mark(known=False, waits_for="a file that could not be marked. Give a mark in --adjustments")
    if any(one.chapter == chapter or one.chapter not in column.lab.points for one in strays):
        return Mark(
            known=False,
            waits_for="no work, while some matches nobody",
            notes=["unmatched work may be theirs"],
        )
    if chapter in column.doubtful:
        return Mark(
            known=False, waits_for=f"no {chapter}", notes=[f"no {chapter}, which may not have been set"]
        )
    return Mark(notes=[f"no {chapter}"] * (len(column.chapters) > 1 and not column.policy.best))


def _attempt_mark(column: Column, attempt: Attempt, worth: float, days: float) -> Mark:
    """Its share of what it was set, times `worth`.

    What is still to be marked counts in full here, so the attempt is chosen only if it may yet be the best.
    """
    questions = column.lab.questions_of(attempt) if column.lab.writing_counts else {}
    given = {name: marks for name, marks in attempt.written.items() if marks is not None}
    for_code, for_writing = attempt.max_score, sum(questions.values())
    code = for_code if attempt.score is None else attempt.score
    written = sum(given.get(name, most) for name, most in questions.items())

    if (share := column.policy.written_share) is not None and for_code and for_writing:
        code, written = worth * (1 - share) * code / for_code, worth * share * written / for_writing
    else:
        code, written = (worth * part / (for_code + for_writing or 1) for part in (code, written))
    lost = min(1, days * (column.policy.late_percent or 0) / 100) * (code + written)

    open_parts = ["code"] * (attempt.score is None) + ["writing"] * bool(questions.keys() - given.keys())
    notes = [f"{part} not marked yet" for part in open_parts] + ["late"] * (days > 0)
    notes += [f"set {for_code:g} points for code"] * (for_code != column.lab.points[attempt.chapter])
    return Mark(code, written, lost, known=not open_parts, notes=notes)
