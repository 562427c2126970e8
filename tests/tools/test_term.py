"""A whole term for a class of 30, from the exports of Canvas to the files that Canvas and Moodle import."""

import csv
import io
import json
import random
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from handed_in import code, course, rows_of, write, zipped

from course_lib.classroom.sources import exercise_sources
from course_lib.paths import ROOT

FIRST = ["Zoë", "Wei", "Sam", "José", "Aoife", "प्रिया"]
LAST = ["Ng", "O'Neil", "van der Berg", "Müller-Ruiz", "शर्मा"]
CLASS = dict(enumerate(((first, last) for last in LAST for first in FIRST), 101))  # by Canvas's id
# Each lab's chapter, and the exercises that its rules leave set, with their points.
LABS = {
    "lab1": ("04_fsq", {"nearest_code": 2, "round_straight_through": 5}),
    "lab2": ("03_attention", {"causal_mask": 1.5, "film": 4}),
    "project": ("03_attention", {"attention": 20}),
}
WEIGHTS = {"lab1": 25, "lab2": 35, "project": 40}
ABSENT = {"lab1": {103, 130}, "lab2": {104, 130}, "project": {130}}
LATE = {"lab1": {105, 126}, "lab2": {105, 112}, "project": {107}}
RESUBMITS, BONUS, EXTENSION, EXCUSED = 108, 103, 112, 104
POLICY = """\
late_percent = 20
[labs]
lab1 = { weight = 25, title = "Lab 1" }
lab2 = { weight = 35, title = "Lab 2" }
project = { weight = 40, title = "Project" }
"""
ADJUSTMENTS = f"""\
student,lab,add,mark,days_late,reason
s{BONUS}@example.edu,lab1,2.5,,,Showed it in person
"Ng, José",lab2,,excused,,Ill
{EXTENSION},lab2,,,0,Extension
"""


def rules_for(lab):
    chapter, points = LABS[lab]
    cells = json.loads((ROOT / f"notebooks/{chapter}.ipynb").read_text("utf-8"))["cells"]
    drop = [name for cell in cells if (name := cell["metadata"].get("exercise")) and name not in points]
    settings = f"format=1, drop={drop}, points={points}, written={lab != 'project'}"
    return f"from course_tools.grading.rules import Rules\nrules = Rules({settings})".encode()


def handed_in(lab, right, essay):
    chapter, points = LABS[lab]
    answers = [
        exercise_sources()[name].solved if name in right else f"def {name}(*a): return 0" for name in points
    ]
    prose = {"cell_type": "markdown", "source": essay, "metadata": {"tags": ["written"]}}
    return {"cells": [code(f'begin("{chapter}")'), *map(code, answers), prose]}


def file_name(number, late, attempt=0):
    """As Canvas makes it: the sortable name, in lower case, with only its letters."""
    first, last = CLASS[number]
    name = "".join(letter for letter in f"{last}{first}".lower() if letter not in " '-")
    return f"{name}_{'LATE_' * late}{number}_{7000 + 2 * number + attempt}_work.ipynb"


def table(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def two_places(value):
    return (Decimal(value.numerator) / value.denominator).quantize(Decimal("0.01"), ROUND_HALF_UP)


def test_every_mark_and_total_of_a_term_reaches_canvas_and_moodle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, earned, most = random.Random(0), {}, {}
    for lab, (chapter, points) in LABS.items():
        for_writing = 0 if lab == "project" else 3
        most[lab] = Fraction(sum(points.values())) + for_writing
        export, written = {}, {}
        for number in CLASS:
            earned[number, lab] = Fraction(0)
            if number in ABSENT[lab]:
                continue
            right = [name for name in points if rng.random() < 0.75 and (number, lab) != (RESUBMITS, "lab1")]
            name = file_name(number, number in LATE[lab])
            export[name] = handed_in(lab, right, f"What {number} found.")
            written[name] = Fraction(rng.randint(0, 4 * for_writing), 4)
            earned[number, lab] = Fraction(sum(points[one] for one in right)) + written[name]
            if number in LATE[lab] and number != EXTENSION:
                earned[number, lab] *= Fraction(80, 100)
        write(tmp_path, {f"{lab}.zip": zipped(export), f"{lab}.py": rules_for(lab)})
        options = ("--rules", f"{lab}.py", "--out", f"{lab}.csv", "--jobs", 1, "--no-sandbox")
        assert course("grade", f"{lab}.zip", *options).status == 0
        if lab == "lab1":  # one student tries again, late, and gets it all right
            name = file_name(RESUBMITS, late=True, attempt=1)
            write(tmp_path, {"again.zip": zipped({name: handed_in(lab, points, "Second thoughts.")})})
            assert course("grade", "again.zip", *options, "--resume").status == 0
            written[name], earned[RESUBMITS, lab] = 3, most[lab] * Fraction(80, 100)
        marks = [
            [name, chapter, 1, float(written[name]), 3, 1, f"Comment on {name}", row["answers_key"]]
            for name, row in rows_of(f"{lab}.csv").items()
        ]
        header = ["submission", "chapter", "question", "marks", "max_marks", "format", "comment", "key"]
        write(tmp_path, {f"{lab}-written.csv": table([header, *marks])} if for_writing else {})
    earned[BONUS, "lab1"] += Fraction(5, 2)

    def total(number):
        labs = [lab for lab in LABS if (number, lab) != (EXCUSED, "lab2")]
        return (
            100
            * sum(WEIGHTS[lab] * earned[number, lab] / most[lab] for lab in labs)
            / sum(map(WEIGHTS.get, labs))
        )

    roster = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 1 (4711)", "Current Score"],
        ["", "", "", "", "", "Manual Posting", ""],
        ["    Points Possible", "", "", "", "", "10.00", "(read only)"],
        *(
            [f"{last}, {first}", n, f"00{n}9", f"s{n}@example.edu", "A", "", ""]
            for n, (first, last) in CLASS.items()
        ),
        ["Student, Test", 999, "", "4f1c", "A", "", ""],
    ]
    write(
        tmp_path,
        {"roster.csv": table(roster), "term.toml": POLICY.encode(), "changes.csv": ADJUSTMENTS.encode()},
    )
    files = {}
    for system in ("canvas", "moodle"):
        done = course(
            *(
                "gradebook",
                *(f"{lab}.csv" for lab in LABS),
                "--roster",
                "roster.csv",
                "--policy",
                "term.toml",
            ),
            *(
                "--written",
                "lab1-written.csv",
                "--written",
                "lab2-written.csv",
                "--adjustments",
                "changes.csv",
            ),
            *("--format", system, "--total", "--out", f"{system}.csv"),
        )
        assert (done.status, done.errors) == (0, "")
        with open(f"{system}.csv", encoding="utf-8-sig", newline="") as file:
            files[system] = list(csv.reader(file))

    header, possible, *canvas = files["canvas"]
    assert header == [*roster[0][:6], "Lab 2", "Project", "Total"]
    assert possible == ["Points Possible", "", "", "", "", "10", "8.5", "20", "100"]
    header, *moodle = files["moodle"]
    assert header == ["Username", "ID number", "Full name", "Lab 1", "Lab 2", "Project", "Total"]
    for number, listed, in_canvas, in_moodle in zip(CLASS, roster[3:-1], canvas, moodle, strict=True):
        assert in_canvas[:5] == list(map(str, listed[:5])) and in_moodle[:2] == [listed[3], listed[2]]
        for lab, points, percent in zip(LABS, in_canvas[5:], in_moodle[3:], strict=False):
            if (number, lab) == (EXCUSED, "lab2"):
                assert (points, percent) == ("EX", "-")
            else:
                assert Decimal(points) == two_places(earned[number, lab]), (number, lab)
                assert Decimal(percent) == two_places(100 * earned[number, lab] / most[lab]), (number, lab)
        assert Decimal(in_canvas[-1]) == Decimal(in_moodle[-1]) == two_places(total(number)), number
    assert len({row[-1] for row in canvas}) > 20 and canvas[-1][5:] == ["0"] * 4

    page = (tmp_path / rows_of("lab1.csv")[name := file_name(RESUBMITS, True, 1)]["feedback"]).read_text(
        "utf-8"
    )
    assert f"Comment on {name}" in page and "3 / 3" in page
