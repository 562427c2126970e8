"""Running an entry's model. This runs a student's code, so it is done in a process of its own."""

import importlib
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save

from course_lib import paths, settings
from course_lib.classroom.defining import define
from course_lib.classroom.saved import load_answers
from course_lib.classroom.sources import exercise_sources, withheld
from course_lib.errors import CourseError
from course_lib.exercise import EXERCISES
from course_lib.migrations.imports import upgrade_imports
from course_systems.projects.entries import Programs, header_of
from course_systems.projects.programs import in_use, milestones
from course_systems.projects.task import project_of

SECONDS = 120  # that a model has for the test data


class DidNotRun(Exception):
    """The message says why."""


def perform(chapter: str, entry: bytes, inputs: bytes, trained: bool, programs: Programs) -> bytes:
    """The outputs for `inputs` of the entry's model, or of a new one if not `trained`. Both are safetensors files.

    `programs` are the notebook's answers, for those that the entry does not have.
    """
    project, header = project_of(chapter), header_of(entry)
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    sys.path.insert(0, os.getcwd())  # for a module that %%writefile makes
    paths.assets_used.clear()
    os.environ["COURSE_PRESET"] = header.preset or settings.preset()
    for name in milestones(project):
        importlib.import_module(exercise_sources()[name].module)
    library = {name: EXERCISES[name].dispatcher for name in milestones(project)}
    for name, (program, answer) in in_use(project, programs | header.programs).items():
        others = {other: function for other, function in library.items() if other != name}
        function, errors = define(name, list(map(upgrade_imports, program)), upgrade_imports(answer), others)
        if function is None:
            raise CourseError(f"{name} could not be defined. {' '.join(errors)}")
        EXERCISES[name].answer = function
    model = project.build()
    if trained:
        model.load_state_dict(load(entry))
    with torch.no_grad():
        outputs = project.perform(model.eval(), load(inputs))
    if shipped := sorted(name for name in paths.assets_used if name.startswith("weights/")):
        raise CourseError(f"it loads {shipped[0]}, which ships with the course.")
    return save({name: output.detach().contiguous().clone() for name, output in outputs.items()})


def perform_apart(chapter: str, entry: bytes, inputs: bytes, trained: bool) -> bytes:
    """`perform` as on a grader's computer: on the CPU, with no recordings and none of the student's files."""
    with tempfile.TemporaryDirectory() as name:
        folder, answers = Path(name), settings.answers_folder()
        (folder / "entry").write_bytes(entry)
        (folder / "inputs").write_bytes(inputs)
        environment = os.environ | {
            "PYTHONPATH": str(paths.PACKAGE.parent),
            "PYTHONUTF8": "1",
            "COURSE_ANSWERS": str(answers.resolve()) if answers else "off",
            "COURSE_CACHE": str(folder / "cache"),
            "COURSE_DATA": "",
            "COURSE_OFFLINE": "1",
            "CUDA_VISIBLE_DEVICES": "-1",
            "MPLBACKEND": "Agg",
        }
        command = [sys.executable, "-m", __name__, chapter, "trained" if trained else "new"]
        try:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, timeout=SECONDS + 30
            )
        except subprocess.TimeoutExpired:
            raise DidNotRun(f"it took over {SECONDS} seconds.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").rpartition("\0")[2]
            raise DidNotRun(" ".join(said.split())[:400] or "it ended the process that was running it.")
        return (folder / "outputs").read_bytes()


def _main(chapter: str, which: str) -> None:
    torch.set_num_threads(1)
    if (
        answers := settings.answers_folder()
    ) and withheld():  # a closed lab may lack an earlier chapter's code
        load_answers(answers, withheld().__contains__)
    try:
        outputs = perform(
            chapter, Path("entry").read_bytes(), Path("inputs").read_bytes(), which == "trained", {}
        )
    except Exception as error:
        sys.exit(f"\0it raised {type(error).__name__}: {error}")
    Path("outputs").write_bytes(outputs)


if __name__ == "__main__":
    _main(*sys.argv[1:])
