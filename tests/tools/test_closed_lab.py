"""`course release --closed`: what it leaves out, and that the lab can still be solved."""

import ast
import json
import os
import re
import subprocess
import sys
import zipfile

import nbformat
import pytest
from handed_in import answered, code, course, rows_of, sandbox, write
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from course_lib.classroom.outline import outline
from course_lib.classroom.registry import chapter_checks, chapters
from course_lib.classroom.sources import exercise_sources
from course_lib.paths import ROOT
from course_tools.grading.reading import read_work
from course_tools.grading.rules import load_rules
from course_tools.release.notebooks import released

# Run in the closed copy: each exercise is withheld, and each right answer passes once those that it needs have.
SOLVE = """
import importlib, json, sys
from course_lib.classroom.judging import judge
from course_lib.classroom.registry import chapter_checks, chapters
from course_lib.classroom.sources import exercise_sources, withheld
from course_lib.exercise import EXERCISES

solved = json.load(sys.stdin)
assert withheld() == set(solved)
waiting = [check for chapter in chapters() for check in chapter_checks(chapter).values()]
for _ in range(3):
    for check in list(waiting):
        names = dict(vars(importlib.import_module(exercise_sources()[check.name].module)))
        exec(solved[check.name], names)
        verdict = judge(check, names[check.name], 0)
        assert verdict.passed or "cannot be tried until" in verdict.advice, (check.name, verdict.advice)
        if verdict.passed:
            EXERCISES[check.name].answer = names[check.name]
            waiting.remove(check)
assert not waiting, waiting
"""


def installed(folder, *names):
    """Release a closed lab into folder/lab, and return the environment of a student who has only its wheel."""
    done = course("release", *names, "--closed", "--out", folder / "lab")
    assert done.status == 0 and "public repository still does" in done.out, done.errors
    (wheel,) = folder.glob("lab/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder / "site", wheel], check=True, capture_output=True)
    return os.environ | {
        "PYTHONPATH": str(folder / "site"),
        "COURSE_VIEWERS": "stored",
        "COURSE_PRESET": "smoke",
    }


@pytest.fixture(scope="module")
def whole_course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("closed")
    return folder, installed(folder, *chapters())


def squeezed(text):
    return re.sub(r"\s", "", text)


def texts_in(lab):
    """The text of each file, and of each file in the wheel."""
    files = {path.name: path.read_bytes() for path in lab.iterdir()}
    with zipfile.ZipFile(next(lab.glob("*.whl"))) as wheel:
        files |= {name: wheel.read(name) for name in wheel.namelist()}
    for name, content in files.items():
        if name.endswith(".ipynb"):
            yield name, "\n".join("".join(cell["source"]) for cell in json.loads(content)["cells"])
        elif not name.endswith((".whl", ".safetensors")):
            yield name, content.decode(errors="ignore")


def test_no_file_holds_an_answer_a_rubric_or_a_last_hint(whole_course):
    secrets = {}
    for name, source in exercise_sources().items():
        body = source.solved.removeprefix(source.blank.removesuffix("    raise NotImplementedError"))
        secrets[name] = body
        secrets[f"{name}, bare"] = "\n".join(map(ast.unparse, ast.parse(source.solved).body[0].body[1:]))
    for chapter in chapters():
        secrets |= {f"{chapter}, rubric {one.name}": one.rubric for one in outline(chapter).written}
        cells = nbformat.read(ROOT / "notebooks" / f"{chapter}.ipynb", 4).cells
        for before, cell in zip(cells, cells[1:], strict=False):
            hints = re.findall(r"Hint \d+</summary>(.*?)</details>", before.source, re.DOTALL)
            if "exercise" in cell.metadata and hints:
                secrets[f"{cell.metadata.exercise}, hint"] = hints[-1]
    assert len(secrets) > 2.9 * len(exercise_sources())
    texts = {name: squeezed(text) for name, text in texts_in(whole_course[0] / "lab")}
    secrets = {what: squeezed(secret) for what, secret in secrets.items()}
    assert [(what, name) for what, secret in secrets.items() for name in texts if secret in texts[name]] == []
    assert "Hint1" in texts["04_fsq.ipynb"] and not any("/solutions/" in name for name in texts)


def test_every_check_passes_a_right_answer_without_the_references(whole_course):
    folder, environment = whole_course
    solved = {name: exercise_sources()[name].solved for one in chapters() for name in chapter_checks(one)}
    options = {"env": environment, "cwd": folder, "text": True, "capture_output": True}
    done = subprocess.run([sys.executable, "-c", SOLVE], input=json.dumps(solved), **options)
    assert done.returncode == 0, done.stderr
    refused = subprocess.run([sys.executable, "-m", "course_tools", "grade", "lab"], **options)
    assert refused.returncode == 1 and "closed lab's copy" in refused.stderr


def test_a_notebook_is_known_to_be_of_a_closed_lab_by_its_cells_or_by_its_metadata(tmp_path):
    closed, usual = (released("04_fsq", load_rules(None), lab) for lab in (["04_fsq"], []))
    files = {
        "cells": usual | {"cells": closed.cells},
        "metadata": closed | {"cells": usual.cells},
        "usual": usual,
    }
    write(tmp_path, files)
    assert [read_work(tmp_path / name, name).closed for name in files] == [True, True, False]


def run_all(content, folder, environment):
    """What the notebook prints, up to any cell that stops it, and that cell's message."""
    notebook, stopped = nbformat.reads(json.dumps(content), 4), ""
    try:
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute(
            env=environment
        )
    except CellExecutionError as error:
        stopped = error.evalue
    return "".join(out.get("text", "") for cell in notebook.cells for out in cell.get("outputs", [])), stopped


def test_a_closed_lab_stops_at_a_blank_and_is_solved_and_graded(tmp_path, studio_only):
    """Each of these chapters runs the shipped weights, which need the exercises of both."""
    environment, lab = installed(tmp_path, "04", "05"), tmp_path / "lab"
    said, stopped = run_all(json.loads((lab / "04_fsq.ipynb").read_text("utf-8")), lab, environment)
    assert "It will run by itself" in said or "from 05_hfsq.ipynb" in said
    assert "No reference stands in" in said and stopped.startswith("This needs your `nearest_code`")

    write(lab, {path.name: answered(path) for path in lab.glob("*.ipynb")})
    content = answered(lab / "04_fsq.ipynb")
    content["cells"].append(code("print('error', (rebuilt - couple.follower).norm(dim=-1).mean().item())"))
    said, stopped = run_all(content, lab, environment)
    assert not stopped and "✗" not in said and "a cell from above, which was waiting" in said, said
    assert (
        0 < float(said.rpartition("error ")[2]) < 0.3
    )  # in metres: the shipped weights ran, and rebuilt her

    assert course("grade", lab, "--out", tmp_path / "grades.csv", "--jobs", 1, *sandbox()).status == 0
    rows = rows_of(tmp_path / "grades.csv").values()
    assert [(row["score"] == row["max_score"] != "0", row["notes"]) for row in rows] == [(True, "")] * 2
