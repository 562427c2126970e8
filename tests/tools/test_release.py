"""`course release`, and the instructor's rules in each system that marks."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import nbformat
import pytest
from handed_in import (
    BITS,
    NAME,
    OWN_WORK,
    RIGHT,
    RULES,
    SINGLE_PRECISION,
    WRONG,
    answered,
    code,
    course,
    notebook,
    rows_of,
    sandbox,
    stripped,
    write,
)
from nbclient import NotebookClient

from course_lib.classroom.outline import WRITTEN_HEADING, outline
from course_lib.classroom.registry import chapter_checks, chapters
from course_lib.classroom.sources import exercise_sources
from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_tools.grading.rules import Rules, load_rules
from course_tools.release import for_nbgrader, plain
from course_tools.release.for_nbgrader import source_notebook
from course_tools.release.notebooks import released

FULL = 10 - 2 + 1.5 + 2  # under RULES

# The output format in Gradescope's "Autograder Specifications", with no other key allowed.
VISIBILITY = {"enum": ["hidden", "after_due_date", "after_published", "visible"]}
TEXT, NUMBER, FORMAT = (
    {"type": "string"},
    {"type": "number"},
    {"enum": ["text", "html", "simple_format", "md", "ansi"]},
)
SHARED = {
    "score": NUMBER,
    "output": TEXT,
    "output_format": FORMAT,
    "visibility": VISIBILITY,
    "extra_data": {"type": "object"},
}
OF_A_TEST = {
    "max_score": NUMBER,
    "name": TEXT,
    "name_format": FORMAT,
    "number": TEXT,
    "status": {"enum": ["passed", "failed"]},
}
OF_THE_WHOLE = {
    "execution_time": NUMBER,
    "test_output_format": FORMAT,
    "test_name_format": FORMAT,
    "stdout_visibility": VISIBILITY,
    "tests": {"type": "array", "items": {"properties": SHARED | OF_A_TEST, "additionalProperties": False}},
}
RESULTS = {"properties": SHARED | OF_THE_WHOLE, "required": ["score", "tests"], "additionalProperties": False}


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Release chapter 4 under RULES, into lab/."""
    monkeypatch.chdir(tmp_path)

    def run(*options, real_wheel=False, rules=RULES):
        write(tmp_path, {"rules.py": rules.encode()})
        for module in [] if real_wheel else [plain, for_nbgrader]:
            monkeypatch.setattr(module, "build_wheel", lambda folder: write(folder, {"a.whl": b""}) / "a.whl")
        done = course("release", "4", "--out", "lab", "--rules", "rules.py", *options)
        assert done.status == 0 and "solutions are public" in done.out, done.errors
        return tmp_path / "lab"

    return run


def test_a_plain_lab_is_released_and_graded_under_the_same_rules(release, tmp_path):
    lab = release(real_wheel=True)
    (wheel,) = lab.glob("*.whl")
    assert {path.name for path in lab.iterdir()} == {"04_fsq.ipynb", "handout.html", wheel.name}
    assert "course_tools/grading/templates/feedback.html" in zipfile.ZipFile(wheel).namelist()
    text, handout = ((lab / name).read_text(encoding="utf-8") for name in ("04_fsq.ipynb", "handout.html"))
    assert "float64" not in text + handout and "Rubric" not in text and "argmin(dim=1)" not in text
    assert "2.5 points" in text and "1 point, and 2 more" in text and 'check(\\"bound\\")' not in text
    assert all(part in handout for part in ("Lab 2 &lt;FSQ&gt;", "<strong>Friday", "11.5 points", wheel.name))
    assert "not an empty folder" in course("release", "4", "--out", lab).errors

    answers = {"right": RIGHT, "single": SINGLE_PRECISION, "wrong": WRONG}
    files = {
        f"{who}.ipynb": answered(lab / "04_fsq.ipynb", **{NAME: answer}) for who, answer in answers.items()
    }
    write(
        tmp_path / "in", files | {"blank.ipynb": text.encode(), "old.ipynb": {"cells": [code("begin('01')")]}}
    )
    done = course("grade", "in", "--rules", "rules.py", "--chapter", 4, "--jobs", 1, *sandbox())
    rows = rows_of("grades.csv")
    scores = {name.removesuffix(".ipynb"): row["score"] and float(row["score"]) for name, row in rows.items()}
    assert scores == {"blank": 0, "old": "", "right": FULL, "single": FULL - 2, "wrong": FULL - 3}
    assert "not set" in rows["old.ipynb"]["status"] and "warning" not in done.errors
    right = rows["right.ipynb"]
    assert "bound" not in right and (right["max_score"], right[NAME], right["seed"]) == ("11.5", "3", "7")
    assert "should stay float64" in (tmp_path / "grades-feedback/single.html").read_text(encoding="utf-8")
    assert "--rules" in course("grade", "in/blank.ipynb", "--out", "forgot.csv", *sandbox()).errors


def test_an_instructors_own_exercise_and_question_get_their_cells_and_their_columns(release, tmp_path):
    note = RULES.replace("**Friday**.", r"**Friday**.\n\n|a|b|\n|-|-|\n|$x^2$|1|")
    lab = release(rules=note + OWN_WORK)
    text, handout = ((lab / name).read_text(encoding="utf-8") for name in ("04_fsq.ipynb", "handout.html"))
    assert "fsum" not in text and "Two for a reason" not in text and "Exercise 4.7 · Count the bits" in text
    assert all(part in handout for part in ("4.7 Count the bits", "own_levels", "5 marks", "<msup>"))

    right = answered(lab / "04_fsq.ipynb", bits_per_code=BITS)
    wrong = answered(lab / "04_fsq.ipynb", bits_per_code="def bits_per_code(levels):\n    return 3")
    *_, own_question = (cell for cell in right["cells"] if "written" in cell["metadata"].get("tags", []))
    own_question["source"] = "Five of each."
    write(tmp_path / "in", {"right.ipynb": right, "bare.ipynb": stripped(right), "wrong.ipynb": wrong})
    assert "warning" not in course("grade", "in", "--rules", "rules.py", "--jobs", 1, *sandbox()).errors
    columns = ("bits_per_code", "max_score", "written_1", "written_own_levels")
    assert {name: [row[column] for column in columns] for name, row in rows_of("grades.csv").items()} == {
        "right.ipynb": ["1.5", "13", "0 of 3", "? of 2"],
        "bare.ipynb": ["1.5", "13", "0 of 3", "? of 2"],
        "wrong.ipynb": ["0", "13", "0 of 3", "0 of 2"],
    }
    marking = (tmp_path / "grades-written.html").read_text(encoding="utf-8")
    assert marking.count("Five of each.") == 2 and "Two for a reason" in marking
    assert "which is 4 bits" in (tmp_path / "grades-feedback/wrong.html").read_text(encoding="utf-8")

    start = next(cell for cell in right["cells"] if "begin(" in "".join(cell["source"]))
    cells = [start, *(cell for cell in right["cells"] if cell["id"].startswith("added")), code("progress()")]
    run = nbformat.v4.new_notebook(
        cells=[code("".join(c["source"])) for c in cells if c["cell_type"] == "code"]
    )
    said = NotebookClient(nbformat.from_dict(run)).execute().cells[-1].outputs[0].text
    assert "✓ bits_per_code" in said and "1.5 of 11 points" in said


@pytest.mark.parametrize("chapter", chapters())
def test_every_chapter_can_be_released_with_an_exercise_dropped(chapter, capsys):
    first, *others = chapter_checks(chapter)
    rules = Rules(format=1, drop=[first], written=False)
    lab = released(chapter, rules)
    sources = [cell.source for cell in lab.cells]
    assert exercise_sources()[first].solved in sources and f'check("{first}")' not in sources
    assert not any(WRITTEN_HEADING.search(source) for source in sources)
    assert all(heading.number and heading.title for heading in outline(chapter).exercises.values())
    (call,) = [line for source in sources for line in source.splitlines() if line.startswith("begin(")]
    exec(f"from course_lib.classroom import begin\n{call}", {})
    assert capsys.readouterr().out.startswith(f"{len(others)} exercise")
    for one in (lab, source_notebook(chapter, Rules(format=1))):
        nbformat.validate(one)
    assert all(question.rubric and question.text for question in outline(chapter).written)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format=1", "format=2", "format 2"),
        ('["bound"]', '["bond"]', "line 5: there is no exercise 'bond'. Did you mean 'bound'"),
        ('["bound"]', '"bound"', "should be a list"),
        ("drop=", "dropped=", "dropped"),
        ("2.5", '"2"', "steps of 0.25"),
        ("2.5", "-1", "steps of 0.25"),
        ('{"nearest_code"', '{"bound"', "bound is dropped"),
        ("== torch.float64", "== torch.float32", "the reference for round_straight_through fails your check"),
        ("(f):", "(f)", "SyntaxError"),
        (RULES, "drop = []", "one set of rules"),
        ('@rules.public("bits_per_code")', "", "bits_per_code has no check"),
        ("math.isclose(f([2, 8]), 4)", "f([2]) == bits_per_code([2])", "students see the check"),
        ("math.isclose(f([2, 8]), 4)", "f", "passes an answer that does nothing"),
        ("math.isclose(f([2, 8]), 4)", "f([2]) == 2", "the reference for bits_per_code fails"),
        ("def bits_per_code", "def bound", "the name bound is taken"),
        ('"own_levels"', '"own levels"', "cannot head a column"),
        ('question("04"', 'question("44"', "no chapter"),
    ],
)
def test_a_mistake_in_the_rules_is_named(tmp_path, old, new, message):
    source = (RULES + OWN_WORK * (old != RULES)).replace(old, new)
    with pytest.raises(CourseError, match=f"rules.py.*{message}"):
        load_rules(write(tmp_path, {"rules.py": source.encode()}) / "rules.py")


@pytest.mark.skipif(sys.platform != "linux", reason="the bundle is for Linux")
def test_the_gradescope_bundle_runs(release, tmp_path):
    if sandbox() and os.getuid():
        pytest.skip("needs bubblewrap, or root")
    lab, root = release("--format", "gradescope", rules=RULES + OWN_WORK), tmp_path / "autograder"
    assert not list(lab.glob("student/*.py"))
    with zipfile.ZipFile(lab / "autograder.zip") as bundle:
        assert all(
            bundle.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder")
        )
        bundle.extractall(root / "source")
    subprocess.run(["bash", "-n", root / "source/setup.sh"], check=True)
    python = write(root, {"source/venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"'.encode()})
    for script in (shutil.copy(root / "source/run_autograder", root), python / "source/venv/bin/python"):
        os.chmod(script, 0o755)
    write(
        root / "submission",
        {
            "mine.ipynb": notebook(SINGLE_PRECISION, after=[BITS]),
            "old.ipynb": notebook(WRONG),
            "a.ipynb": b"",
        },
    )
    subprocess.run([root / "run_autograder"], check=True)

    results = json.loads((root / "results/results.json").read_text())
    jsonschema.validate(results, RESULTS)
    assert (
        results["score"] == FULL - 0.5 and sum(test["max_score"] for test in results["tests"]) == FULL + 1.5
    )
    (failed,) = [test for test in results["tests"] if test["status"] == "failed"]
    assert (failed["visibility"], failed["output"]) == ("after_published", "float64 should stay float64.")
    assert "marked mine.ipynb" in results["output"] and "a.ipynb was not marked" in results["output"]


def test_nbgrader_generates_and_autogrades_the_release(release, monkeypatch):
    peers = Path(sys.prefix, "peers")  # .ci/run puts nbgrader here, where it adds no menus to JupyterLab
    monkeypatch.syspath_prepend(peers)
    monkeypatch.setenv("PYTHONPATH", str(peers), prepend=os.pathsep)
    for folder in (peers / "bin", Path(sys.executable).parent):  # nbgrader calls the program alembic
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    api = pytest.importorskip("nbgrader.api", reason="needs nbgrader: see .ci/run")
    lab = release("--format", "nbgrader", rules=RULES + OWN_WORK)
    with (lab / "nbgrader_config.py").open("a") as config:
        config.write("c.MarkInSandbox.sandbox = False" * bool(sandbox()))

    def nbgrader(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "nbgrader", *arguments], cwd=lab, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stderr

    nbgrader("generate_assignment", "lab")
    given = lab / "release/lab/04_fsq.ipynb"
    text = given.read_text(encoding="utf-8")
    assert not any(secret in text for secret in ("float64", "Rubric", "argmin(dim=1)", "autograde", "fsum"))
    assert "YOUR CODE HERE" in text and (lab / "release/lab/handout.html").exists()

    noisy = "check = print\nimport sys\n" + SINGLE_PRECISION.replace(
        "return", "print(file=sys.stderr); return"
    )
    prying = f"""{BITS.partition(chr(10))[0]}
    raise ValueError(open({str(lab / "source/lab.json")!r}).read()[-290:])"""
    content = answered(given, **{NAME: noisy}, bits_per_code=prying)
    content["cells"].append(code(f"open({str(lab / 'touched')!r}, 'w')") | {"id": "mine"})
    content["cells"][-1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "my own run"}]
    for cell in content["cells"]:
        if cell["metadata"].get("exercise") == "codes_to_indices":  # which `fsq_forward` builds on
            cell["source"] = "def codes_to_indices(codes, levels):\n    raise NotImplementedError()"
    write(lab / "submitted/zoe/lab", {"04_fsq.ipynb": content})
    nbgrader("autograde", "lab")
    with api.Gradebook(f"sqlite:///{lab / 'gradebook.db'}") as book:
        marked = book.find_submission_notebook("04_fsq", "lab", "zoe")
        assert (marked.code_score, marked.max_code_score, marked.max_written_score) == (
            FULL - 4,
            FULL + 1.5,
            5,
        )
        lost = {grade.name for grade in marked.grades if grade.score == 0}
        assert lost == {
            f"{NAME}-private-1",
            "codes_to_indices-check",
            "bits_per_code-check",
            "written-1",
            "written-own_levels",
        }
    nbgrader("generate_feedback", "lab")
    page = (lab / "feedback/zoe/lab/04_fsq.html").read_text(encoding="utf-8")
    assert "float64 should stay float64" in page and "my own run" in page and not (lab / "touched").exists()
    assert not any(secret in page for secret in ("fsum", "randn(3", "Two for a reason", "Rubric"))

    # Without the release's settings, nbgrader would give any answer full marks.
    (lab / "nbgrader_config.py").unlink()
    assert "nbgrader_config.py" in nbgrader("autograde", "lab", "--force", status=1)


def test_a_failed_check_is_an_error_only_under_nbgraders_validate(monkeypatch):
    cell = f"from course_lib.classroom import begin, check\nbegin('04')\n{WRONG}\ncheck({NAME!r})"
    exec(cell, {})
    monkeypatch.setenv("NBGRADER_VALIDATING", "1")
    with pytest.raises(AssertionError, match=NAME):
        exec(cell, {})


def test_the_rules_in_the_guide_work(tmp_path):
    guide = (ROOT / "docs/instructors.md").read_text(encoding="utf-8")
    example = guide.partition("```python\n")[2].partition("```")[0]
    rules = load_rules(write(tmp_path, {"lab3.py": example.encode()}) / "lab3.py")
    assert sum(rules.worth("04_fsq").values()) == 10 - 2 + 2 + 1
