"""An exercise that an instructor has written in the rules file, and the code that it puts in students' notebooks."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from course_lib.classroom.outline import outline
from course_lib.classroom.registry import Answer, Check
from course_lib.classroom.sources import ExerciseSource
from course_lib.classroom.statements import Statement, statements
from course_lib.errors import CourseError

SECTION = "## From your instructor"  # heads what is added to a chapter
QUESTION_HEADING = "### Your instructor's question"
NOT_MARKED = "### To think about (not marked)"  # heads a written question that is not set
UNSEEN = "more from checks that you do not see"  # in the heading of an exercise that has private checks
PLACEHOLDER = "*Write your answer here.*"


@dataclass(frozen=True)
class Cells:
    given: str  # the imports that the exercise uses, and its check with all that this rests on
    exercise: ExerciseSource
    check: str


@dataclass
class AddedExercise:
    chapter: str
    name: str
    title: str
    text: str
    points: float
    minutes: int
    reference: Answer
    test: Callable[[Answer], None] | None = None

    def as_check(self) -> Check:
        if self.test is None:
            raise CourseError(f'{self.name} has no check. Write one under @rules.public("{self.name}").')
        return Check(self.name, self.points, self.minutes, "core", self.test)

    def cells(self, rules_source: str) -> Cells:
        """Its code as a notebook has it. Of the rules file, only `exercise.solved` gives the answer away."""
        file = statements([_undecorated(rules_source)])
        test = self.as_check().test.__name__
        definitions = {name: [one for one in file if name in one.binds] for name in (self.name, test)}
        if any([one.kind for one in found] != ["definition"] for found in definitions.values()):
            raise CourseError(
                f"define {self.name} and its check {test} once each, at the top level of the file."
            )
        (reference,), (check,) = definitions.values()
        shown = _resting_on(check, file)
        if reference in shown or any("Rules" in one.reads for one in shown):
            raise CourseError(
                f"students see the check {test}, so it cannot use your {self.name} or the rules. "
                "Test worked cases and properties in it, and compare with your answer in a private check."
            )
        shown |= {one for one in file if one.kind == "import" and one.binds & reference.reads}
        theirs = outline(self.chapter).exercises.keys()  # the notebook defines these itself
        given = [one for one in file if one in shown and not one.binds & theirs]
        text = "".join(
            f"\n\n\n{one.source}\n\n" if one.kind == "definition" else f"\n{one.source}" for one in given
        )
        return Cells(
            text.strip().replace("\n" * 5, "\n" * 3),
            ExerciseSource.of("", reference.source),
            f'check("{self.name}", {test})',
        )


def _undecorated(source: str) -> str:
    """The rules file without the decorators that give its functions to the rules."""
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):
        for decorator in reversed(node.decorator_list if isinstance(node, ast.FunctionDef) else []):
            match decorator:
                case ast.Call(func=ast.Attribute(attr="exercise" | "public" | "private")):
                    del lines[decorator.lineno - 1 : decorator.end_lineno]
    return "\n".join(lines)


def _resting_on(statement: Statement, file: list[Statement]) -> set[Statement]:
    found = {statement}
    while True:
        read = frozenset().union(*(one.reads for one in found))
        more = {one for one in file if (one.binds | one.changes) & read} - found
        if not more:
            return found
        found |= more
