"""Giving each of a lab's attempts to its student, or to nobody."""

from collections import defaultdict

from course_tools.term.lab_marks import Column, lab_mark
from course_tools.term.labs import Attempt
from course_tools.term.policy import Policy
from course_tools.term.roster import Roster
from course_tools.term.students import Student, folded


def by_student(
    column: Column, roster: Roster, policy: Policy, warnings: list[str]
) -> tuple[dict[Student, list[Attempt]], dict[Student, list[Attempt]]]:
    """Each student's attempts, and the strays that may be theirs. Those also go into `column.unmatched`."""
    attempts, strays, found = defaultdict(list), defaultdict(list), []
    for attempt in column.lab.attempts:
        told, path = attempt.told, attempt.submission
        labels = [path, f"{told.name} {told.number}", *told.identifiers, told.name, path.partition("/")[0]]
        named = [policy.names[folded(label)] for label in labels if folded(label) in policy.names]
        for meant in named[0] if named else []:
            attempts[meant].append(attempt)
        found += [] if named else [(attempt, *roster.sender(told, path, attempt.chapter))]
    numbers = defaultdict(set)  # an export has one for each person, so two of them are namesakes
    for attempt, students, _ in found:
        if len(students) == 1 and attempt.submission and attempt.told.number:
            numbers[min(students, key=str), "_assignsubmission_" in attempt.submission].add(
                attempt.told.number
            )

    for attempt, students, sure in found:
        student, number = min(students, key=str, default=None), attempt.told.number
        if student is None or len(students) > 1:
            why = roster.why_not(attempt.told.name or attempt.who.partition("/")[0], students)
        elif len(numbers[student, "_assignsubmission_" in attempt.submission]) > 1 and number not in (
            "",
            student.participant,
            *student.identifiers,
        ):
            why = f"is from one of several people who are called {student.name}"
        else:
            attempts[student].append(attempt)
            warnings += [] if sure else [f"{column.lab.name}: {attempt.who} is taken to be from {student}."]
            continue
        column.unmatched.append((attempt, lab_mark(column, [attempt]), why))
        for candidate in students or roster.students:
            strays[candidate].append(attempt)
        warnings.append(f"{column.lab.name}: {attempt.who} {why}.")
    return attempts, strays
