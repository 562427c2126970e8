"""`course gradebook`, on small grade books that the tests write."""

import csv
import zipfile

import pytest
from handed_in import course, write

from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_tools.grading.spreadsheet import number
from course_tools.term.roster import Roster
from course_tools.term.students import Student

HEADER = "submission,chapter,score,max_score,status,student,student_id,late,written_1,answers_key\n"
WRITTEN = "submission,chapter,question,marks,max_marks,key,comment\n"
FILES = {
    "roster.csv": "Name,Email,ID\nZoë Ng,zng@x.edu,0071\nAnn Lee,ann@x.edu,72\nAnn Lee Smith,als@x.edu,73\n",
    "lab.csv": HEADER + "zng.ipynb,04_fsq,8,10,ok,,,,? of 3,wa\nann.ipynb,04_fsq,6,10,ok,,,late,? of 3,wb\n",
    "written.csv": WRITTEN + "zng.ipynb,04_fsq,1,2,3,wa,\nann.ipynb,04_fsq,1,1,3,wb,\n",
    "term.toml": "late_percent = 10\n",
    "changes.csv": "student,lab,add,mark,days_late\n",
}


@pytest.fixture
def gradebook(tmp_path, monkeypatch):
    """Run it on FILES, with `more` added to their ends and `other` in their place. `marks` are by student."""
    monkeypatch.chdir(tmp_path)

    def run(*options, more=None, other=None):
        files = {name: text + (more or {}).get(name, "") for name, text in FILES.items()} | (other or {})
        write(
            tmp_path,
            {name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()},
        )
        inputs = (
            "lab.csv --roster roster.csv --written written.csv --policy term.toml --adjustments changes.csv"
        )
        done = course("gradebook", *inputs.split(), "--out", "out.csv", "--overwrite", *options)
        if done.status == 0:
            with open("out.csv", encoding="utf-8-sig", newline="") as file:
                done.rows = list(csv.DictReader(file))
            done.marks = [row.get("lab") for row in done.rows]
        return done

    return run


def test_the_plain_table_shows_each_marks_parts(gradebook):
    done = gradebook(more={"changes.csv": "Ann Lee,lab,0.5,,\n"})
    parts = ["lab_code", "lab_written", "lab_late", "lab_adjustment", "lab", "lab_max", "total", "notes"]
    assert done.errors == "" and [[row[part] for part in parts] for row in done.rows] == [
        ["8", "2", "0", "0", "10", "13", "76.92", ""],
        ["6", "1", "-0.7", "0.5", "6.8", "13", "52.31", "lab: late"],
        ["0", "0", "0", "0", "0", "13", "0", "lab: nothing handed in"],
    ]


@pytest.mark.parametrize(
    "content",
    [
        "First name,Last name,Email address\nZoë,Ng,zng@x.edu\nAnn,Lee,ann@x.edu\n".encode("utf-16"),
        b"sep=;\r\nNachname;Vorname;E-Mail\r\nNg;Zo\xc3\xab;zng@x.edu\r\n;;\r\nLee;Ann;ann@x.edu\r\n",
        'Name:,Dance 101,\n,,\n E-mail ,Student,Role\nzng@x.edu,"Ng, Zoë",Student\nann@x.edu,Ann Lee,Student\n'
        "t@x.edu,The Teacher,Teacher\nTotal,2,\n",
        "```csv\nName,Email\n---,---\nZoë Ng,zng@x.edu\nAnn Lee,ann@x.edu\n```\n",
        'Nome,Sobrenome,"Endereço de e-mail",Grupos\nZoë,Ng,zng@x.edu,A\nAnn,Lee,ann@x.edu,A\n',
        "Kurs 101\n\nFörnamn;Efternamn;ID-nummer;E-postadress\nZoë;Ng;7;zng@x.edu\nAnn;Lee;8;ann@x.edu\n",
        "电子邮件\nzng@x.edu\nann@x.edu\n",
        "Prénom,Nom,Email,Groupe\nZoe,Ng,zng@x.edu,Été\nAnn,Lee,ann@x.edu,Été\n".encode("cp1252"),
        "Username\tFull name\nzng\tZoe\u0308\u00a0Ng\nann\tANN LEE",
    ],
)
def test_a_roster_is_read_however_it_was_saved(gradebook, content):
    assert gradebook(other={"roster.csv": content}).marks == ["10", "6.3"]


@pytest.mark.parametrize(
    ("submission", "name", "number", "wanted"),
    [
        ("submission_7/a.ipynb", "Zoë Ng", "9", ["Zoë Ng"]),
        ("ngzoe_9_1_a.ipynb", "ngzoe", "9", ["Zoë Ng"]),
        ("nick_71_1_a.ipynb", "nick", "71", ["Zoë Ng"]),
        ("ngzoe_72_1_a.ipynb", "ngzoe", "72", ["Ann Lee", "Zoë Ng"]),
        ("Zoë Ng_72_assignsubmission_file/a.ipynb", "Zoë Ng", "72", ["Zoë Ng"]),  # Moodle's 72 is nobody's id
        ("week 2/zng/04_fsq.ipynb", "", "", ["Zoë Ng"]),
        ("Lab 1 - Ann Lee Smith (2).ipynb", "", "", ["Ann Lee Smith"]),
        ("lee_ann_04_fsq.ipynb", "", "", ["Ann Lee"]),
        ("zoe/lab_3_4_fsq.ipynb", "", "", ["Zoë Ng"]),
        ("71.ipynb", "", "", ["Zoë Ng"]),
        ("version 71.ipynb", "", "", []),
        ("lee/a.ipynb", "", "", ["Ann Lee", "Ann Lee Smith"]),
    ],
)
def test_whose_a_submission_is(tmp_path, submission, name, number, wanted):
    roster = Roster(write(tmp_path, {"roster.csv": FILES["roster.csv"].encode()}) / "roster.csv")
    found, _ = roster.sender(Student(name, number=number), submission, "04_fsq")
    assert sorted(student.name for student in found) == wanted


def test_work_that_matches_nobody_is_reported_and_kept_until_it_is_named(gradebook, tmp_path):
    stray = {"lab.csv": "anlee smit.ipynb,04_fsq,9,10,ok,,,,0 of 3,wc\n"}
    done = gradebook(more=stray)
    assert done.marks == ["10", "6.3", "", "9"] and "the nearest is Ann Lee Smith" in done.errors
    assert gradebook("--format", "moodle", more=stray).marks == ["76.92", "48.46", "-"]
    assert "lab,anlee smit.ipynb,9,13" in (tmp_path / "out-unmatched.csv").read_text()
    done = gradebook(more=stray | {"term.toml": '[names]\n"anlee smit.ipynb" = "als@x.edu"'})
    assert (done.marks, done.errors) == (["10", "6.3", "9"], "") and not (
        tmp_path / "out-unmatched.csv"
    ).exists()


def test_namesakes_in_an_export_are_not_taken_for_one_student(gradebook):
    rows = "".join(
        f"Ann Lee Smith_{n}_assignsubmission_file/a,04_fsq,{n},10,ok,Ann Lee Smith,{n},,0 of 3,w\n"
        for n in (3, 9)
    )
    done = gradebook(more={"lab.csv": rows})
    assert done.marks == ["10", "6.3", "", "3", "9"] and "several people" in done.errors


@pytest.mark.parametrize(
    ("more", "marks", "warning"),
    [
        (
            {"lab.csv": "als.ipynb,04_fsq,5,10,ok,,,,? of 3,wc\n"},
            ["10", "6.3", ""],
            "unmarked work: Ann Lee Smith",
        ),
        ({"lab.csv": "als.ipynb,04_fsq,,10,not graded,,,,0 of 3,wc\n"}, ["10", "6.3", ""], "unmarked work"),
        ({"lab.csv": "als.ipynb,,0,0,it is cut off,,,,,\n"}, ["10", "6.3", ""], "could not be marked"),
        ({"lab.csv": "zng 2.ipynb,04_fsq,5,10,ok,,,,? of 3,wc\n"}, ["10", "6.3", "0"], ""),  # it cannot win
        ({"lab.csv": "zng 2.ipynb,04_fsq,9,10,ok,,,,? of 3,wc\n"}, ["", "6.3", "0"], "unmarked work"),
        ({"lab.csv": "zng 2.ipynb,04_fsq,9,10,ok,,,late,2,wc\n"}, ["10", "6.3", "0"], ""),  # 11 less 10%
        ({"written.csv": "zng.ipynb,04_fsq,1,3,3,old,\n"}, ["10", "6.3", "0"], "the answer has changed"),
        ({"written.csv": "bo.ipynb,04_fsq,1,3,3,wa,\n"}, ["10", "6.3", "0"], "no grade book has that row"),
        ({"written.csv": "zng.ipynb,04_fsq,1,,3,wa,\n"}, ["10", "6.3", "0"], ""),  # another marker's blank
        ({"changes.csv": "ann,lab,,,3\nzng,lab,,,1\n"}, ["9", "4.9", "0"], ""),
        ({"changes.csv": "als,lab,,12,\nzng,lab,5,,\n"}, ["13", "6.3", "12"], "would make 15 out of 13"),
        ({"changes.csv": "als,lab7,1,,\n", "term.toml": "[labs.lab7]"}, ["10", "6.3", "0"], "it is left out"),
        ({"term.toml": "[labs.lab]\nweight = { code = 1, written = 1 }"}, ["9.53", "5.46", "0"], ""),
    ],
)
def test_what_counts_and_what_is_left_blank(gradebook, more, marks, warning):
    done = gradebook(more=more)
    assert done.marks == marks and (warning in done.errors if warning else not done.errors)


def test_without_written_marks_only_the_code_counts(gradebook):
    done = gradebook(other={"written.csv": WRITTEN})
    assert [row["total"] for row in done.rows] == ["80", "54", "0"] and "only its code counts" in done.errors


def test_chapters_add_up_unless_the_policy_picks_or_students_chose(gradebook):
    more = {"lab.csv": "als.ipynb,05_hfsq,13,26,ok,,,,,\nzng 2.ipynb,05_hfsq,26,26,ok,,,,,\n"}
    assert gradebook(more=more).marks == ["36", "6.3", "13"]
    assert gradebook(more=more | {"term.toml": "[labs.lab]\nchapters = [4]"}).marks == ["10", "6.3", "0"]
    assert gradebook(more=more | {"term.toml": "[labs.lab]\nbest = 1"}).marks == ["26", "12.6", "13"]


def test_a_project_that_was_marked_by_hand_is_a_further_grade_book(gradebook):
    oral = 'Email;Score;Max score\nZNG@x.edu;"6,5";7\nals@x.edu;7;7\nTotal;13,5;14\n'
    done = gradebook("oral.csv", other={"oral.csv": oral})
    assert [row["total"] for row in done.rows] == ["82.5", "31.5", "35"]


def test_canvas_gets_its_own_assignment_and_no_foreign_id(gradebook):
    assert [(row["ID"], row["SIS User ID"]) for row in gradebook("--format", "canvas").rows[1:2]] == [
        ("", "0071")
    ]
    export = 'Student,ID,SIS Login ID,Section,Lab (55)\nPoints Possible,,,,26\n"Ng, Zoë",5,zng,A,\n'
    done = gradebook("--format", "canvas", other={"roster.csv": export})
    assert [(row["ID"], row["Lab (55)"]) for row in done.rows] == [("", "26"), ("5", "20")]


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("written.csv", "zng.ipynb,04_fsq,1,25,3,wa,\n", "line 4: it gives 25 out of 3"),
        ("written.csv", "zng.ipynb,04_fsq,1,25,30,,\n", "line 4: it gives 25 out of 3"),
        ("written.csv", "zng.ipynb,04_fsq,1,3,3,wa,\n", "line 4 gives 3"),
        ("written.csv", "Total,,2,3,6,,\n", "line 4: it needs a chapter"),
        ("lab.csv", "als.ipynb,04_fsq,80,10,ok,,,,,\n", "80 out of 10"),
        ("lab.csv", "als.ipynb,04_fsq,eight,10,ok,,,,,\n", "not a number"),
        ("roster.csv", "Bo,ann@x.edu,74\n", "also on line 3"),
        ("roster.csv", "Bo,bo@x.edu,1.23457E+11\n", "has rounded the id"),
        ("roster.csv", "Bo,,\n", "Moodle finds students by"),
        ("changes.csv", "Zoe Ngg,lab,1,,\n", "the nearest is Zoë Ng"),
        ("changes.csv", "zng,lab,,,\n", "fill in"),
        ("changes.csv", "zng,lba,,excused,\n", "lba is not among the labs"),
        ("changes.csv", "zng,lab,,5,\nzng,lab,,6,\n", "sets the same thing"),
        ("changes.csv", "zng,lab,,50,\n", "50 out of 13"),
        ("term.toml", "[labs.lab]\nwieght = 3", "no setting 'wieght'"),
        ("term.toml", '[labs.lab]\nweight = "30%"', "a number"),
        ("term.toml", "[labs.lab", "not valid TOML"),
        ("term.toml", "format = 2", "format 2"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(gradebook, tmp_path, name, more, message):
    done = gradebook("--format", "moodle", more={name: more})
    assert done.status == 1 and name in done.errors and message in done.errors
    assert not (tmp_path / "out.csv").exists()


def test_no_input_is_overwritten(gradebook, tmp_path):
    assert "another input" in gradebook("--out", "lab.csv").errors
    (tmp_path / "out.csv").write_text("mine")
    assert (
        "already exists"
        in course("gradebook", "lab.csv", "--roster", "roster.csv", "--out", "out.csv").errors
    )


def test_the_first_releases_grade_book_and_written_marks_are_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(ROOT / "tests/released/3c0ee7e/stored.zip") as stored:
        stored.extractall(members=["grades.csv", "grades-journal.jsonl"])
    marks = b"submission,chapter,question,marks,max_marks,format\nada.ipynb,04_fsq,1,2.5,3,1\nbo.ipynb,04_fsq,1,0,3,1"
    write(tmp_path, {"roster.csv": b"Name\nAda\nBo\n", "w.csv": marks})
    assert (
        course(
            "gradebook", "grades.csv", "--roster", "roster.csv", "--written", "w.csv", "--out", "o.csv"
        ).status
        == 0
    )
    assert "Ada,,,,,11.5,2.5,0,0,14,14.5,96.55" in (tmp_path / "o.csv").read_text()
    assert "2.5 / 3" in (tmp_path / "grades-feedback/ada.html").read_text("utf-8")


def test_the_files_in_the_guide_work(gradebook):
    guide = (ROOT / "docs/gradebook.md").read_text("utf-8")
    policy, changes = (guide.partition(f"```{kind}\n")[2].partition("```")[0] for kind in ("toml", "text"))
    done = gradebook(
        other={"term.toml": policy.replace("lab1", "lab"), "changes.csv": changes.replace("lab1", "lab")}
    )
    assert done.status == 0, done.errors


@pytest.mark.parametrize(
    "roster",
    [
        "Nome,Cognome,Indirizzo email,Gruppi\nSøren,Lund,a@x.edu,Rossi\nÅse,Berg,b@x.edu,Rossi\n",
        "Nombre,Apellido,Correo\nSøren,Lund,a@x.edu\nÅse,Berg,b@x.edu\n",
        "Почта;ФИО\na@x.edu;Lund Søren\nb@x.edu;Berg Åse\n",
    ],
)
def test_names_are_found_under_headings_of_any_language(gradebook, roster):
    book = "student,score,max_score\nSøren Lund,8,10\nÅse Berg,9,10\n"
    done = gradebook(other={"roster.csv": roster, "lab.csv": book, "written.csv": WRITTEN})
    assert [(row["email"], row["lab"]) for row in done.rows] == [("a@x.edu", "8"), ("b@x.edu", "9")]


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850"])
@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("roster.csv", "Søren Lund,s@x.edu,74\n"),
        ("lab.csv", "søren.ipynb,04_fsq,8,10,ok,,,,,\n"),
        ("changes.csv", "Zoë Ng,lab,1,,\n"),
        ("written.csv", "zng.ipynb,04_fsq,1,2,3,wa,Très bien\n"),
        ("term.toml", '[names]\n"søren.ipynb" = "als@x.edu"'),
    ],
)
def test_a_name_is_never_read_by_a_guess_at_its_encoding(gradebook, name, more, encoding):
    done = gradebook(other={name: (FILES[name].replace("ë", "e") + more).encode(encoding)})
    assert done.status == 1 and all(word in done.errors for word in (name, "encoding", "UTF-8"))


@pytest.mark.parametrize(
    ("text", "value"),
    [("1,000.00", 1000), ("1.000,5", 1000.5), ("1 000", 1000), ("1’234.5", 1234.5), ("1,000,000", 1e6)]
    + [("1.000", 1), ("0,125", 0.125), ("12,50", 12.5), ("−2", -2)],
)
def test_numbers_are_read_as_people_write_them(text, value):
    assert number(text, "it") == value


@pytest.mark.parametrize("text", ["1,000", "1,00.0", "1.000.5", "1 2"])
def test_a_number_with_no_single_reading_is_refused(text):
    with pytest.raises(CourseError):
        number(text, "it")


def test_notebooks_of_two_releases_are_each_marked_out_of_what_they_were_set(gradebook):
    done = gradebook(more={"lab.csv": "als.ipynb,04_fsq,17,17,ok,,,,3 of 3,wc\n"})
    assert [(row["total"], row["lab_max"]) for row in done.rows] == [
        ("76.92", "20"),
        ("48.46", "20"),
        ("100", "20"),
    ]
    assert "zng.ipynb was set 10 points" in done.errors


def test_one_notebook_of_another_chapter_does_not_halve_the_class(gradebook):
    more = {"lab.csv": "als.ipynb,04_fsq,5,10,ok,,,,0 of 3,wc\nals 2.ipynb,05_hfsq,13,26,ok,,,,,\n"}
    done = gradebook(more=more)
    assert done.marks == ["", "", "18"] and "may not have been set" in done.errors
    assert gradebook(more=more | {"term.toml": "[labs.lab]\nchapters = [4, 5]"}).marks == ["10", "6.3", "18"]


def test_a_pattern_may_match_the_other_inputs_too(gradebook):
    second = {
        "second.csv": WRITTEN + "ann.ipynb,04_fsq,1,1,3,wb,\n",
        "written.csv": WRITTEN + "zng.ipynb,04_fsq,1,2,3,wa,\n",
    }
    second["lab-unedited.csv"] = FILES["lab.csv"]
    done = gradebook(*second, "roster.csv", "changes.csv", other=second)
    assert (done.marks, done.errors) == (["10", "6.3", "0"], "") and "lab-unedited" not in done.rows[0]


NBGRADER = """\
assignment,duedate,timestamp,student_id,last_name,first_name,email,raw_score,late_submission_penalty,score,max_score
one,,2026-10-02 10:00:00,zng,Ng,Zoë,,13.0,0.0,13.0,13.0
one,,2026-10-02 11:00:00,ann,,,,9.0,2.5,6.5,13.0
two,,,zng,Ng,Zoë,,0.0,0.0,0.0,13.0
two,,2026-10-09 11:00:00,ann,,,,13.0,0.0,13.0,13.0
unreleased,,,zng,Ng,Zoë,,0.0,0.0,0.0,13.0
"""
GRADESCOPE = """\
First Name,Last Name,SID,Email,Total Score,Max Points,Status,Submission Time,Lateness (H:M:S)
Zoë,Ng,72,zng@x.edu,8.0,10.0,Graded,2026-10-02 10:00:00 -0700,25:00:00
Ann,Lee,,ann@x.edu,2.0,10.0,Ungraded,2026-10-02 10:00:00 -0700,00:00:00
Ann Lee,Smith,,als@x.edu,,10.0,Missing
"""
GRADESCOPE_COURSE = """\
Name,SID,Email,one,one - Max Points,one - Submission Time,two,two - Max Points,two - Submission Time
Zoë Ng,,zng@x.edu,8.0,10.0,2026-10-02,,10.0,
Ann Lee,,ann@x.edu,,10.0,2026-10-02,5.0,10.0,2026-10-09
"""


@pytest.mark.parametrize(
    ("book", "totals"),
    [(NBGRADER, ["50", "75", "0"]), (GRADESCOPE, ["64", "", "0"]), (GRADESCOPE_COURSE, ["40", "", "0"])],
    ids=["nbgrader", "gradescope", "gradescope's whole course"],
)
def test_other_systems_exports_are_grade_books(gradebook, book, totals):
    assert [row["total"] for row in gradebook(other={"lab.csv": book, "written.csv": WRITTEN}).rows] == totals


def in_canvas(*held, points="26.00"):
    names = ['"Ng, Zoë",5,zng', '"Lee, Ann",6,ann', '"Smith, Ann Lee",7,als']
    rows = "".join(f"{name},A,{cell},88\n" for name, cell in zip(names, held, strict=True))
    header = "Student,ID,SIS Login ID,Section,Lab (55),Current Score"
    return {"roster.csv": f'{header}\nPoints Possible,,,,"{points}",(read only)\n{rows}'}


@pytest.mark.parametrize(
    ("held", "more", "cells", "listed"),
    [
        (["", "", ""], {}, ["20", "12.6", "0"], ""),
        (["19.00", "12.60", "0.00"], {}, ["20", "12.6", "0"], ""),
        (["EX", "", "EX"], {}, ["EX", "12.6", "EX"], "(zng) keeps the EX"),
        (["", "", "27.25"], {}, ["20", "12.6", "27.25"], "(als) keeps the 27.25"),
        (["", "", "complete"], {}, ["20", "12.6", "complete"], "keeps the complete"),
        (["24.00", "", ""], {}, ["20", "12.6", "0"], "(zng) is lowered from 24.00 to 20"),
        (
            ["", "", "9"],
            {"lab.csv": "als.ipynb,04_fsq,5,10,ok,,,,? of 3,wc\n"},
            ["20", "12.6", "9"],
            "keeps the 9",
        ),
        (["", "", "4"], {"changes.csv": "als,lab,2,,\n"}, ["20", "12.6", "4"], ""),  # not added twice
        (["EX", "", ""], {"changes.csv": "zng,lab,,5,\n"}, ["10", "12.6", "0"], "changed from EX to 10"),
    ],
)
def test_what_canvas_holds_is_respected(gradebook, held, more, cells, listed):
    done = gradebook("--format", "canvas", more=more, other=in_canvas(*held))
    assert [row["Lab (55)"] for row in done.rows[1:]] == cells and "Total" not in done.rows[0]
    assert listed in done.errors if listed else not done.errors


def test_the_total_is_written_when_asked_for_and_counts_what_is_kept(gradebook):
    done = gradebook("--format", "canvas", "--total", other=in_canvas("EX", "", "900", points="1,000.00"))
    assert [(row["Lab (55)"], row["Total"]) for row in done.rows] == [
        ("1000", "100"),
        ("EX", ""),
        ("484.62", "48.46"),
        ("900", "90"),
    ]


def test_an_assignment_with_a_longer_title_is_not_passed_over(gradebook):
    export = 'Student,ID,SIS Login ID,Section,{} (55)\nPoints Possible,,,,13\n"Ng, Zoë",5,zng,A,EX\n'
    longer = {"roster.csv": export.format("Week 2 Lab: FSQ")}
    done = gradebook("--format", "canvas", other=longer)
    assert done.status == 1 and "'Week 2 Lab: FSQ' may be lab" in done.errors
    titled = {"term.toml": '[labs.lab]\ntitle = "Week 2 Lab: FSQ"'}
    assert gradebook("--format", "canvas", more=titled, other=longer).rows[1]["Week 2 Lab: FSQ (55)"] == "EX"
    assert (
        gradebook("--format", "canvas", other={"roster.csv": export.format("Labanotation")}).marks[1] == "10"
    )


def test_a_canvas_export_may_be_in_another_language(gradebook):
    export = (
        "Student;ID;SIS Login ID;Section;Lab\u00a0(55);Nota\n"
        "Puntos posibles;;;;1.300,00;(solo lectura)\nNg, Zoë;5;zng;A;;\nLee, Ann;6;ann;A;EX;\n"
    )
    done = gradebook("--format", "canvas", other={"roster.csv": export})
    assert [row["Lab\u00a0(55)"] for row in done.rows] == ["1300", "1000", "EX"]


def test_what_moodle_holds_is_respected(gradebook):
    export = (
        "First name,Last name,Email address,Assignment: lab (Real),Assignment: lab (Feedback),Course total (Real)\n"
        "Zoë,Ng,zng@x.edu,80.00,Fine,80\nAnn,Lee,ann@x.edu,-,,-\nAnn Lee,Smith,als@x.edu,55.50,,55.5\n"
    )
    done = gradebook("--format", "moodle", other={"roster.csv": export})
    assert done.marks == ["76.92", "48.46", "55.5"] and "Total" not in done.rows[0]
    assert "lowered from 80.00 to 76.92" in done.errors
