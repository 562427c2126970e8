"""The term: every lab under the policy, the adjustments and what is held already, and each student's total."""

from collections import defaultdict
from dataclasses import dataclass, replace

from course_lib.classroom.registry import count
from course_lib.errors import CourseError
from course_tools.term.adjustments import Adjustment, Adjustments
from course_tools.term.held import Held, find_assignment
from course_tools.term.lab_marks import Column, Mark, lab_mark
from course_tools.term.labs import Attempt, Lab
from course_tools.term.matching import by_student
from course_tools.term.policy import TOTAL, LabPolicy, Policy
from course_tools.term.roster import Roster
from course_tools.term.students import Student, folded


@dataclass
class Term:
    roster: Roster
    columns: list[Column]
    totals: dict[Student, Mark]  # in percent, as `code` and `adjustment`


def add_up(
    labs: list[Lab], roster: Roster, policy: Policy, changes: Adjustments, warnings: list[str], total: bool
) -> Term:
    """`total` says that the total goes back to Canvas or Moodle, as the labs do."""
    columns = [_column(lab, policy, warnings) for lab in labs]
    names = [folded(lab.name) for lab in labs]
    if folded(TOTAL) in names or len({folded(one.title) for one in columns} - {folded(TOTAL)}) < len(columns):
        raise CourseError(
            f"Each lab needs a name and a title of its own, and none may be {TOTAL}. Rename one."
        )
    absent = f"is not among the labs that were given ({', '.join(lab.name for lab in labs)})"
    for (_, name), one in changes.items():
        if name not in {*names, *policy.labs, folded(TOTAL)}:  # a slip of the pen must not undo an excusal
            raise CourseError(
                f"{one.place}: {name} {absent}. Correct it, or give its grade book. "
                f"To leave that lab out for now, put [labs.{name}] in --policy."
            )
    for name in sorted(policy.labs.keys() - {*names, folded(TOTAL)}):
        warnings.append(f"{policy.place}: {name} {absent}, so it is left out.")
    unweighted = [one.lab.name for one in columns if one.policy.weight is None]
    if 0 < len(unweighted) < len(columns):
        raise CourseError(
            f"{policy.place}: some labs have a weight. Give one to {', '.join(unweighted)} too."
        )

    for column, name in zip(columns, names, strict=True):
        attempts, strays = by_student(column, roster, policy, warnings)
        column.doubtful = _doubtful(column, attempts, warnings)
        held = _held(roster, column.title, column.policy.out_of, column.most)
        for student in roster.students:
            change = changes.get((student, name))
            mark = lab_mark(column, attempts[student], change.days_late if change else None, strays[student])
            mark = _adjusted(mark, change, column.most, warnings)
            column.marks[student] = held.respected(student, mark, change, warnings) if held else mark
        _warn_of(column, warnings)

    totals, held = {}, _held(roster, TOTAL, 100, 100) if total else None
    for student in roster.students:
        change = changes.get((student, folded(TOTAL)))
        mark = _adjusted(_total(student, columns), change, 100, warnings)
        totals[student] = held.respected(student, mark, change, warnings) if held else mark
    return Term(roster, columns, totals)


def _held(roster: Roster, title: str, out_of: float | None, most: float) -> Held | None:
    if (assignment := find_assignment(roster, title)) is None:
        return None
    return Held(
        roster, assignment, assignment.points or out_of or (most if assignment.in_canvas else 100), most
    )


def _column(lab: Lab, policy: Policy, warnings: list[str]) -> Column:
    own = policy.labs.get(folded(lab.name), LabPolicy())
    own = replace(own, late_percent=policy.late_percent if own.late_percent is None else own.late_percent)
    meant = {
        text: [one for one in lab.points if one == text or one.partition("_")[0] == text.zfill(2)]
        for text in own.chapters
    }
    if absent := [text for text, found in meant.items() if not found]:
        raise CourseError(
            f"{policy.place}: {lab.path} has no row of chapter {absent[0]}. Correct `chapters`."
        )
    chapters = {
        chapter: lab.points[chapter] + lab.writing_counts * sum(lab.questions.get(chapter, {}).values())
        for chapter in sorted(lab.points)
        if not meant or any(chapter in found for found in meant.values())
    }
    if not all(chapters.values()) or own.best > len(chapters):
        raise CourseError(
            f"{lab.path}: it has too few chapters with points. Correct its max_score, or `best`."
        )
    if lab.questions and not lab.writing_counts:
        warnings.append(
            f"{lab.name}: only its code counts, since it has no written marks. Give them as --written."
        )
    return Column(lab, own, chapters)


def _adjusted(mark: Mark, change: Adjustment | None, most: float, warnings: list[str]) -> Mark:
    if change is None:
        return mark
    if change.mark is not None and not mark.known:
        mark = Mark()
    if not 0 <= (change.mark or 0) <= most:
        raise CourseError(
            f"{change.place}: it gives {change.mark:g} out of {most:g}. Give a mark from 0 to {most:g}."
        )
    wanted = (mark.value if change.mark is None else change.mark) + change.add
    within = min(max(wanted, 0), most)
    if mark.known and abs(within - wanted) > 1e-9:
        warnings.append(
            f"{change.place}: it would make {wanted:g} out of {most:g}, so the mark is {within:g}."
        )
    notes = [*mark.notes, *["excused"] * change.excused, *change.reasons]
    return replace(mark, adjustment=within - mark.value, excused=change.excused, notes=notes)


def _total(student: Student, columns: list[Column]) -> Mark:
    """Without weights, every point counts alike. An excused lab's weight is shared among the others."""
    parts = [
        (
            column.most if column.policy.weight is None else column.policy.weight,
            mark.value / column.most,
            mark.known,
        )
        for column in columns
        if not (mark := column.marks[student]).excused
    ]
    whole = sum(weight for weight, _, _ in parts)
    percent = 100 * sum(weight * share for weight, share, _ in parts) / (whole or 1)
    return Mark(percent, known=bool(whole) and all(known for weight, _, known in parts if weight))


def _doubtful(column: Column, attempts: dict[Student, list[Attempt]], warnings: list[str]) -> set[str]:
    """One notebook of the wrong chapter must not halve everyone else's mark."""
    if column.policy.chapters or column.policy.best:
        return set()
    takers = {
        chapter: sum(any(one.chapter == chapter for one in own) for own in attempts.values())
        for chapter in column.chapters
    }
    doubtful = {chapter for chapter, number in takers.items() if 2 * number < max(takers.values())}
    for chapter in sorted(doubtful):
        warnings.append(
            f"{column.lab.name}: only {takers[chapter]} handed in {chapter}, so it may not have been set. "
            "Say which were, as the lab's `chapters` in --policy."
        )
    return doubtful


def _warn_of(column: Column, warnings: list[str]) -> None:
    groups = defaultdict(list)
    for student, mark in column.marks.items():
        if not (mark.known or mark.excused or mark.as_held):
            groups[f"the mark is blank for {{}} with {mark.waits_for}"].append(student.label)
        if "late" in mark.notes and column.policy.late_percent is None and not mark.excused:
            groups["no late_percent is set for {} who was late"].append(student.label)
    for what, names in groups.items():
        listed = "; ".join(names[:6]) + "; …" * (len(names) > 6)
        warnings.append(f"{column.lab.name}: {what.replace('{}', count(len(names), 'student'))}: {listed}")
