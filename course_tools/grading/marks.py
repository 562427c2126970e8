"""One submission's marks: a row of the grade book, and all that its pages show."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from course_lib.classroom.outline import Heading, Question, outline
from course_tools.grading.relevant_outputs import Output
from course_tools.grading.senders import Sender

OK = "ok"
NOT_GRADED = "not graded: "  # starts a status that is this computer's fault, and not the student's
EARLIER_RELEASE = "an earlier release's notebook, so marked without "  # starts a note
ABSENT = "no function of this name was found. Was it renamed or deleted?"
NOT_TRIED = "not tried, since the answer fails its public check."


@dataclass(frozen=True)
class Outcome:
    """One check of one exercise."""

    exercise: str
    private: str  # the private check's name; empty for the public one
    points: float
    passed: bool
    advice: str

    @property
    def earned(self) -> float:
        return self.points if self.passed else 0


@dataclass
class Marks:
    submission: str
    origin: str  # the file's full path
    digest: str  # of the work that was marked
    sender: Sender = Sender()
    chapter: str = ""
    status: str = OK
    max_score: float = 0
    outcomes: list[Outcome] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=dict)  # each answer as it was found
    verbatim: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the instructor
    written: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)  # one for each written answer
    headings: dict[str, Heading] = field(default_factory=dict)  # by exercise
    outputs: list[Output] = field(default_factory=list)
    project: dict[str, Any] = field(default_factory=dict)  # its held-out score: see `projects.mark_project`
    settings: dict[str, Any] = field(default_factory=dict)  # that it was marked under: see `journal.py`

    @property
    def who(self) -> str:
        """The student, if an export names them, or else the file."""
        if self.sender.known:
            return f"{self.sender.name} {self.sender.id}".strip()
        return re.sub(r"(?i)\.ipynb$", "", self.submission)

    @property
    def owner(self) -> tuple[str, ...]:
        """The same for the rows of one student, as far as that can be told."""
        sender = self.sender
        return (sender.name, sender.id) if sender.known else (re.sub(r"#\d+$", "", self.origin),)

    def heading(self, exercise: str) -> Heading:
        return self.headings.get(exercise) or outline(self.chapter).exercises[exercise]

    @property
    def answers(self) -> list[tuple[Question, str]]:
        """Each written question with its answer. Rows of the journal's first format do not hold their questions."""
        questions = self.questions or (outline(self.chapter).written if self.written else [])
        return list(zip(questions, self.written, strict=False))

    @property
    def written_key(self) -> str:
        """Ties a mark to the text that it was given for. The letter keeps a spreadsheet from reading a number."""
        return "w" + hashlib.sha256(ascii(self.written).encode()).hexdigest()[:10] if self.written else ""

    @property
    def points(self) -> dict[str, float]:
        """What each exercise earned, its private checks included."""
        names = dict.fromkeys(outcome.exercise for outcome in self.outcomes)
        return {name: sum(one.earned for one in self.outcomes if one.exercise == name) for name in names}

    @property
    def score(self) -> float:
        return sum(outcome.earned for outcome in self.outcomes)

    @property
    def overall_status(self) -> str:
        """Why its code or its model has no score, or else OK."""
        return self.project.get("status", self.status)

    @property
    def model_score(self) -> int | None:
        """The marks that a project's model has earned, if they are known."""
        return len(self.project["steps"]) if self.project and self.overall_status == OK else None

    @property
    def share(self) -> float:
        """Its score as a part of what it was set, by which the notebooks of two releases compare."""
        return self.score / self.max_score if self.max_score else 0
