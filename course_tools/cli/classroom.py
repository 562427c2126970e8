"""`course lab`, `course progress` and `course build`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from course_lib.errors import CourseError
from course_tools.cli.options import AsJson


def lab(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="[DIR]", help="Where your copy is kept.")] = "my-course",
) -> None:
    """Open JupyterLab on your own copy of the notebooks. Other options go to JupyterLab."""
    from course_tools.students.lab import copy_notebooks, offer_newer, without_widgets
    from course_tools.students.start_page import START, write_start_page

    options = context.args
    if folder.startswith("-"):
        folder, options = "my-course", [folder, *options]
    copied = copy_notebooks(Path(folder))
    print(f"Your notebooks are in {Path(folder).resolve()} ({len(copied)} new).", flush=True)
    for old, new in offer_newer(Path(folder)).items():
        print(f"{old.name} has been improved. {new.name} is the new one, with your work in it.", flush=True)
    options = [f"--ContentsManager.pre_save_hook={without_widgets.__module__}.without_widgets", *options]
    if write_start_page(Path(folder)):
        extension = "--ServerApp.jpserver_extensions=course_tools.students.server=True"
        options = [f"--LabApp.default_url=/lab/tree/{START}", extension, *options]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # a container often has no other user
        print("You are root, so the notebooks will run as root too.", flush=True)
        options = ["--allow-root", *options]
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=folder)
    signal.signal(signal.SIGTERM, lambda *_: server.terminate())
    signal.signal(signal.SIGINT, lambda *_: None)  # JupyterLab gets the same Ctrl-C, and asks whether to stop
    raise typer.Exit(server.wait())


def progress(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Your notebooks. The default is my-course, or else here."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show each chapter's points, and what to do next."""
    from course_tools.students.progress import as_text, progress_of

    found = progress_of(folder or Path("my-course" if Path("my-course").is_dir() else "."))
    print(json.dumps(found) if as_json else as_text(found))


def build(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CHAPTER]...", help="The default is all.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; fail if anything is out of date.")
    ] = False,
    execute: Annotated[
        bool, typer.Option("--execute", help="Run the solutions and store their outputs.")
    ] = False,
) -> None:
    """Refresh solutions/ from the library, and derive notebooks/ from it."""
    from course_lib.classroom.registry import chapters, find_chapter
    from course_lib.paths import need_checkout
    from course_tools.authoring import build as builder

    need_checkout("course build")
    if check and execute:
        raise CourseError("--check writes nothing and --execute writes outputs. Give one of them.")
    failed = False
    for chapter in [find_chapter(name) for name in names or chapters()]:
        stale = builder.problems(chapter) if check else builder.build(chapter, execute)
        print("\n".join(stale) or f"{chapter}: up to date", file=sys.stderr if stale else sys.stdout)
        failed = failed or bool(stale)
    raise typer.Exit(int(check and failed))
