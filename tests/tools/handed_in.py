"""Notebooks as students hand them in, and the commands as an instructor calls them."""

import contextlib
import csv
import functools
import io
import json
import sys
import zipfile
from types import SimpleNamespace
from unittest import mock

from course_lib.classroom.sources import exercise_sources
from course_lib.paths import ROOT
from course_tools.cli import main
from course_tools.grading.marks import Outcome
from course_tools.grading.sandbox import why_no_sandbox

NAME = "round_straight_through"  # worth 1 of chapter 4's 10 points, and `fsq_forward` builds on it
HEAD = f"def {NAME}(z):\n"
RIGHT = HEAD + "    return z.round().detach() + z - z.detach()"
WRONG = HEAD + "    return z.floor()"
BLANK = HEAD + "    raise NotImplementedError"
RULES = """\
import torch

from course_lib.classroom.rules import Rules

rules = Rules(
    format=1, title="Lab 2 <FSQ>", note="Due on **Friday**.", drop=["bound"], points={"nearest_code": 2.5}, seed=7
)


@rules.private("round_straight_through", points=2)
def keeps_double_precision(f):
    assert f(torch.randn(3, dtype=torch.float64)).dtype == torch.float64, "float64 should stay float64."
"""
OWN_WORK = '''
import math


@rules.exercise("04", title="Count the bits", text="How much can one code say?", points=1.5)
def bits_per_code(levels):
    """The bits in one choice from a grid with these `levels`."""
    return math.fsum(math.log2(count) for count in levels)


@rules.public("bits_per_code")
def check_bits(f):
    assert math.isclose(f([2, 8]), 4), "A grid of 2 by 8 has 16 codes, which is 4 bits."


rules.question("04", "own_levels", text="Which levels would you choose?", rubric="Two for a reason.", marks=2)
'''  # goes below RULES
BITS = "def bits_per_code(levels):\n    return math.log2(math.prod(levels))"
SINGLE_PRECISION = HEAD + "    return (z + (z.round() - z).detach()).float()"  # passes the public check alone


def code(source):
    return {"cell_type": "code", "source": source, "metadata": {}, "outputs": [], "execution_count": None}


def notebook(*answer, before=(), after=(), written=None, start="solutions/04_fsq.ipynb"):
    """Chapter 4's solution, with the cells `answer` in place of NAME's, and more before the rest or after it."""
    content = json.loads((ROOT / start).read_text(encoding="utf-8"))
    cells = [cell for cell in content["cells"] if "rubric" not in cell["metadata"].get("tags", [])]
    for cell in cells:
        if written is not None and "written" in cell["metadata"].get("tags", []):
            cell["source"] = written
    if answer:
        index = next(i for i, cell in enumerate(cells) if cell["metadata"].get("exercise") == NAME)
        cells[index : index + 1] = [{**cells[index], "source": source} for source in answer]
    return content | {"cells": [*map(code, before), *cells, *map(code, after)]}


def stripped(content):
    return {"cells": [{key: cell[key] for key in ("cell_type", "source")} for cell in content["cells"]]}


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, as_bytes(content))
    return archive.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def course(*arguments):
    out, errors = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["course", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as stopped:
            return SimpleNamespace(status=stopped.code, out=out.getvalue(), errors=errors.getvalue())


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}


def answered(path, **answers):
    """A released notebook with the reference in every exercise of the course's, but for `answers`."""
    content = json.loads(path.read_text(encoding="utf-8"))
    for cell in content["cells"]:
        if name := cell["metadata"].get("exercise"):
            cell["source"] = answers.get(name) or exercise_sources()[name].solved
    return content


def scoring(score, essay=""):
    written = {"cell_type": "markdown", "source": essay, "metadata": {"tags": ["written"]}}
    return {"cells": [code('begin("04_fsq")'), code(str(score)), written]}


def quick_marks(marks, work, runner, points):
    """Stands in for the checks. The score is in the file, and the seed takes that many points off."""
    score = max(0, int(work.code[1]) - runner.conditions.rules.seed)
    marks.outcomes, marks.max_score = [Outcome("bound", "", score, True, "")], 10
    return marks


def scores(path):
    return {name: row["score"] for name, row in rows_of(path).items()}


@functools.cache
def sandbox():
    """The options that grade inside bubblewrap where it works, and without it elsewhere."""
    return ["--no-sandbox"] if why_no_sandbox() else []
