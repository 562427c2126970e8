"""`course grade`."""

import contextlib
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from course_lib.errors import CourseError

if TYPE_CHECKING:
    from course_tools.grading.batch import Batch
    from course_tools.grading.submissions import Submission

RulesFile = Annotated[
    Path | None, typer.Option(metavar="FILE.py", help="Your points, private checks, exercises and questions.")
]


def grade(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Notebooks, folders, or zips from Canvas, Moodle or Gradescope."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The CSV file to write. The pages go beside it.")] = Path(
        "grades.csv"
    ),
    rules: RulesFile = None,
    chapter: Annotated[
        list[str] | None,
        typer.Option(help="A chapter that was set; any other earns nothing. May be repeated."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**32 - 1, help="Draws the checks' inputs. [default: the rules', or 0]"),
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=1, max=86400, help="Seconds that one answer may compute or sleep.")
    ] = 60,
    memory: Annotated[
        int, typer.Option(min=100, max=10**7, help="Megabytes that one answer may take.")
    ] = 2000,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Submissions at a time. [default: one a core]")
    ] = None,
    sandbox: Annotated[
        bool, typer.Option(help="Run answers inside bubblewrap. Without it, they can reach your files.")
    ] = True,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the rows in --out; mark what is new.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Mark again all that is given. Other rows stay.")
    ] = False,
) -> None:
    """Mark answered notebooks: a CSV, feedback for each student, a page of written answers and a class report."""
    from course_lib.classroom.registry import count, find_chapter
    from course_tools.grading.batch import Batch
    from course_tools.grading.collect import collect
    from course_tools.grading.conditions import Conditions
    from course_tools.grading.limits import Limits
    from course_tools.grading.marking import usual_jobs
    from course_tools.grading.places import Places
    from course_tools.grading.rules import load_rules
    from course_tools.grading.sandbox import require_sandbox
    from course_tools.grading.scratch import require_room
    from course_tools.grading.submissions import only_chapters, without_rules
    from course_tools.grading.summary import sum_up

    if out.is_dir() or out.suffix.lower() in (".ipynb", ".zip", ".py", ".xlsx"):
        raise CourseError(f"{out}: --out names the CSV file to write, such as grades.csv.")
    if resume and overwrite:
        raise CourseError("--resume keeps the rows that are there and --overwrite replaces them. Give one.")
    need_references("course grade")
    wanted = [find_chapter(name) for name in chapter or []]
    require_room()
    if sandbox:
        require_sandbox("add --no-sandbox", out, *paths, *filter(None, [rules]))
        print("Students' code runs inside bubblewrap, without your files or the network.", file=sys.stderr)
    else:
        print("No sandbox: students' code can reach your files and the network.", file=sys.stderr)
    conditions = Conditions(load_rules(rules, seed), Limits(timeout, memory), sandbox)
    places = Places(out)
    with places.locked():
        for path in (out, places.feedback, places.written, places.report, places.projects, places.journal):
            if path.exists() and not (resume or overwrite):
                raise CourseError(
                    f"{path}: already exists. Add --resume to mark only what is new, "
                    "add --overwrite to mark everything again, or choose another --out."
                )
        batch = Batch(out, conditions, overwrite)
        given, passed_over = collect(paths, conditions.rules.added_questions)
        if passed_over:
            listed = ", ".join(passed_over[:5]) + ", …" * (len(passed_over) > 5)
            print(f"Passed over {count(len(passed_over), 'file')} of other kinds: {listed}", file=sys.stderr)
        todo = only_chapters(batch.still_to_mark(given), wanted)
        if resume:
            again = {one.origin for one in todo}
            print(f"Keeping {count(sum(row.origin not in again for row in batch.rows), 'finished row')}.")
        _run(batch, todo if rules else without_rules(todo), jobs or usual_jobs(conditions.limits))
    sum_up(batch)


def need_references(command: str) -> None:
    from course_lib.classroom.sources import withheld

    if withheld():
        raise CourseError(
            f"`{command}` needs the references, and this is a closed lab's copy. Use the whole course."
        )


def _run(batch: "Batch", submissions: list["Submission"], jobs: int) -> None:
    from course_lib.classroom.registry import count
    from course_tools.grading.summary import line_for

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.closing(batch.mark(submissions, jobs)) as finished:
            for number, marks in enumerate(finished, 1):
                print(f"[{number}/{len(submissions)}] {line_for(marks)}", flush=True)
    except KeyboardInterrupt:
        state = "is as it was" if batch.regrading else f"has {count(len(batch.rows), 'finished row')}"
        print(f"\nInterrupted. {batch.out} {state}; to go on, run this again with --resume.", file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)
