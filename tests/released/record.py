"""Store what a user of a release would have. Run it in a checkout of that release, with the folder to fill:

    PYTHONPATH=. python tests/released/record.py tests/released/022a207

The tests beside this file then hold every later version to what is in the folder.
"""

import base64
import contextlib
import csv
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import nbformat
import torch
from nbclient import NotebookClient
from probes import outputs
from safetensors.torch import save

from course_lib.training.run import Run
from course_lib.training.settings import overridden
from course_systems.projects import WEIGHTS, charts
from course_tools.cli.train import RECIPES

STEPS = "steps=4 batch=2 validate_every=2"
DANCES = f"{STEPS} speeds=[1.0]"
CODES = "model.width=4 model.latent=16 model.groups=2 model.dilations=[1]"
DENOISER = "model.width=8 model.heads=1 model.layers=1 model.dilations=[1] model.leader_width=8"
ROBOTS = "robots=4 steps=8 samples=128 validate_every=2 validation_episodes=2 episode_seconds=1 hidden=[2]"
RUNS = {  # by folder: a recipe, one of its presets, and the changes that make it tiny
    "hfsq": ("hfsq", "laptop", f"{DANCES} {CODES}"),
    "hfsq-smoke": ("hfsq", "smoke", CODES),
    "duet": ("duet", "laptop", f"{DANCES} {DENOISER} hfsq=hfsq/model.safetensors"),
    "duet-smoke": ("duet", "smoke", f"{DENOISER} hfsq=hfsq-smoke/model.safetensors"),
    "solo": ("solo", "laptop", f"{DANCES} {DENOISER} hfsq=hfsq/model.safetensors"),
    "prior": ("prior", "smoke", "model.width=4"),
    "distance": ("distance", "smoke", "head=[2]"),
    "tracker": ("tracker", "smoke", "hidden=[2] reward=add replay_size=8 actions=absolute"),
    "tracker-randomised": ("tracker", "smoke", "hidden=[2] randomise=true"),
    "tracker-leap": (
        "tracker",
        "double_kong",
        f"{ROBOTS} skill=studio_dance start_from= decay=128 warm_up=1",
    ),
    "capstone": ("capstone", "smoke", "hidden=[2]"),
    "placement": ("placement", "smoke", "model.games=true model.dropout=0.1 averaging=0.9"),
    "selection": ("selection", "smoke", "model.accents=true model.filters=[2,2,4,4] averaging=0.9"),
}
RULES = '''\
import math

import torch

from course_lib.classroom.expect import require
from course_tools.grading.rules import Rules

rules = Rules(format=1, title="Lab 2", drop=["bound"], points={"nearest_code": 2.5}, seed=7)


@rules.private("round_straight_through", points=2)
def keeps_double_precision(f):
    require(f(torch.randn(3, dtype=torch.float64)).dtype == torch.float64, "float64 should stay float64.")


@rules.exercise("04", title="Count the bits", text="How much can one code say?", points=1.5)
def bits_per_code(levels: list[int]) -> float:
    """The bits in one FSQ code whose channels have these `levels`."""
    return sum(math.log2(level) for level in levels)


@rules.public("bits_per_code")
def counts_bits(f):
    assert math.isclose(f([2, 8]), 4), "Levels of 2 and 8 make 16 codes, which is 4 bits."
'''
TERM = {
    "roster.csv": "name,email\nAda,ada@example.edu\nBo,bo@example.edu\nCy,cy@example.edu\n",
    "policy.toml": 'format = 1\nlate_percent = 10\n\n[labs.grades]\ntitle = "Lab 2"\n'
    "weight = {code = 10, written = 20}\n",
    "adjustments.csv": "student,lab,add,mark,days_late,reason\nAda,grades,-1.5,,1,A slip\nCy,grades,,excused,,Ill\n",
}
GRADEBOOK = (
    "grades.csv --roster roster.csv --written written.csv --policy policy.toml --adjustments adjustments.csv"
)


def course(command):
    subprocess.run([sys.executable, "-m", "course_tools", *command.split()], check=True)


def record_runs():
    """Of each run its model and what that computes, and a copy that stopped half way with how it would end."""
    expected, save_run = {"outputs": {}, "endings": {}}, Run.save

    def save_and_stop(*arguments):
        save_run(*arguments)
        raise KeyboardInterrupt

    for folder, (name, preset, changes) in RUNS.items():
        recipe = importlib.import_module(RECIPES[name])
        settings = overridden(recipe.PRESETS[preset], changes.split())
        expected["endings"][folder] = recipe.train(settings, Path(folder))[1][-1]
        expected["outputs"][folder] = outputs(Path(folder, "model.safetensors"))
        Path(folder, "state.safetensors").unlink()
        with mock.patch.object(Run, "save", save_and_stop), contextlib.suppress(KeyboardInterrupt):
            recipe.train(settings, Path(f"{folder}-stopped"))
    Path("expected.json").write_text(json.dumps(expected, indent=1))


def record_notebooks(root):
    """Every chapter's code and written questions, answered and blank."""
    for folder, kind in (("solutions", "answered"), ("notebooks", "blank")):
        Path(kind).mkdir()
        for path in (root / folder).glob("*.ipynb"):
            notebook = json.loads(path.read_text("utf-8"))
            notebook["cells"] = [
                cell | ({"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {})
                for cell in notebook["cells"]
                if cell["cell_type"] == "code" or "written" in cell["metadata"].get("tags", [])
            ]
            Path(kind, path.name).write_text(json.dumps(notebook))


def record_saved_answers():
    """my_answers/, as the answered notebooks leave it. Only the cells up to the last check are run."""
    for chapter in ("04_fsq", "05_hfsq", "06_latent_diffusion", "11_pgs", "12_tracking", "18_selection"):
        notebook = nbformat.read(f"answered/{chapter}.ipynb", as_version=4)
        last = max(at for at, cell in enumerate(notebook.cells) if "check" in cell.metadata.get("tags", []))
        del notebook.cells[last + 1 :]
        NotebookClient(notebook).execute(
            env=os.environ | {"COURSE_PRESET": "smoke", "COURSE_VIEWERS": "stored"}
        )


def record_class():
    """A lab's grade book under a rules file, its written marks, and the term's table that they make."""
    Path("handed-in").mkdir()
    ada = nbformat.read("answered/04_fsq.ipynb", as_version=4)
    next(cell for cell in ada.cells if cell.cell_type == "markdown").source = "Rounding needs no codebook."
    nbformat.write(ada, "handed-in/ada.ipynb")
    shutil.copy("blank/04_fsq.ipynb", "handed-in/bo.ipynb")
    for name, text in (TERM | {"rules.py": RULES}).items():
        Path(name).write_text(text)
    course("grade handed-in --rules rules.py")
    row = next(csv.DictReader(Path("grades.csv").read_text("utf-8-sig").splitlines()))
    question = next(column for column in row if column.startswith("written_"))
    Path("written.csv").write_text(
        "submission,chapter,question,marks,max_marks,format,comment,student,key\n"
        f"{row['submission']},04_fsq,{question.removeprefix('written_')},2,{row[question].split()[-1]},1,"
        f"Say why.,ada,{row['answers_key']}\n"
    )
    course(f"gradebook {GRADEBOOK} --out term.csv")


def record_project():
    """The chart project, with briefly trained weights in it, and its grade books."""
    Path("project").mkdir()
    notebook = nbformat.read("answered/19b_chart_project.ipynb", as_version=4)
    weights = {name: t.half().float() for name, t in charts.solve(30).state_dict().items()}
    output = {WEIGHTS: base64.b64encode(save(weights)).decode()}
    cell = next(cell for cell in notebook.cells if "hand_in(" in cell.source)
    cell.outputs = [nbformat.v4.new_output("display_data", output)]
    nbformat.write(notebook, "project/ada.ipynb")
    course("grade project --out chart.csv")


if __name__ == "__main__":
    root, out = Path.cwd(), Path(sys.argv[1]).resolve()
    out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.update(COURSE_OFFLINE="1", COURSE_DATA="", COURSE_CACHE=os.path.join(folder, ".cache"))
        os.environ["PYTHONPATH"] = str(root)
        record_runs()
        record_notebooks(root)
        record_class()
        record_project()
        record_saved_answers()
        with zipfile.ZipFile(out / "stored.zip", "w", zipfile.ZIP_LZMA) as archive:
            for file in sorted(Path().glob("**/[!.]*.*")):
                if file.parts[0] != ".cache":  # a journal names the folder that it was made in
                    archive.writestr(
                        file.as_posix(), file.read_bytes().replace(os.fsencode(folder), b"FOLDER")
                    )
