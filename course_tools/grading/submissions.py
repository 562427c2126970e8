"""One handed-in file, and the reasons for which it may not be marked as it is."""

import hashlib
from dataclasses import dataclass, field, replace

from course_tools.grading.marks import NOT_GRADED
from course_tools.grading.reading import Work
from course_tools.grading.senders import Sender

NO_NOTEBOOK = "no notebook was handed in. Hand in the .ipynb file."
NEEDS_RULES = NOT_GRADED + "its lab was released with a rules file. Give that file as --rules."


@dataclass(frozen=True)
class Submission:
    name: str  # its path, as the grade book gives it
    origin: str  # its full path, through any zips
    work: Work | None = None
    problem: str = ""  # why there is no work. With neither, it is some other kind of file.
    sender: Sender = Sender()
    content: bytes = field(default=b"", repr=False)  # of a project's weights, or an export's list of students


def digest(submission: Submission) -> str:
    """What a grade book knows the work by."""
    weights = (submission.work.weights or submission.work.stray_weights) if submission.work else ""
    return hashlib.sha256(
        ascii((submission.work, submission.problem)).encode() + weights.encode(errors="replace")
    ).hexdigest()[:16]


def only_chapters(submissions: list[Submission], wanted: list[str]) -> list[Submission]:
    """The same submissions, where one for a chapter that was not set has that as its problem."""
    advice = f"which was not set. Hand in {', '.join(wanted)}."
    return [
        replace(one, work=None, problem=f"it is {one.work.chapter}, {advice}")
        if wanted and one.work and one.work.chapter not in wanted
        else one
        for one in submissions
    ]


def without_rules(submissions: list[Submission]) -> list[Submission]:
    """The same for a grader who has given no rules, where the course's own points would be the wrong ones."""
    return [
        replace(one, work=None, problem=NEEDS_RULES) if one.work and one.work.under_rules else one
        for one in submissions
    ]
