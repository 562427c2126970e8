"""Finding submissions in folders and in the zips of Canvas and Moodle, and reading them."""

import json
import os
import unicodedata

import nbformat
import numpy as np
import pytest
from handed_in import as_bytes, code, notebook, stripped, write, zipped
from safetensors.numpy import save

from course_lib.errors import CourseError
from course_systems.projects import entries
from course_tools.grading import unpacking
from course_tools.grading.collect import collect
from course_tools.grading.grade_book import grade_book
from course_tools.grading.marks import Marks, Outcome
from course_tools.grading.reports import page_names
from course_tools.grading.senders import sender_of, senders_of
from course_tools.grading.submissions import NO_NOTEBOOK

SMALL = {"cells": [code('begin("04_fsq")')]}


def found_in(tmp_path, files):
    submissions, _ = collect([write(tmp_path, {"export.zip": zipped(files)}) / "export.zip"])
    return {one.name: one.problem or one.work.chapter for one in submissions}


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        ("ngzoë_1234_56789_04_fsq.ipynb", ("ngzoë", "1234", False)),
        ("ngzoe_LATE_1234_56789_04_fsq-1.ipynb", ("ngzoe", "1234", True)),
        ("group3_1234_56789_1_2_final.zip/04_fsq.ipynb", ("group3", "1234", False)),
        ("LATE_anon_k3Fz9_56789_04_fsq.ipynb", ("", "anon_k3Fz9", True)),
        ("week 2/Zoë Ng_77_assignsubmission_file/work/04_fsq.ipynb", ("Zoë Ng", "77", False)),
        ("Zoë Ng_77_assignsubmission_file_04_fsq.ipynb", ("Zoë Ng", "77", False)),
        ("Default group_assignsubmission_file_/04_fsq.ipynb", ("Default group", "", False)),
        ("शर्माप्रिया_LATE_12_34_04_fsq.ipynb", ("शर्माप्रिया", "12", True)),
        ("ศรีสุขน้ำฝน_12_34_04_fsq.ipynb", ("ศรีสุขน้ำฝน", "12", False)),
        ("lab_3_4_fsq.ipynb", ("", "", False)),
        ("zoe/04_fsq.ipynb", ("", "", False)),
        ("zoe_04_fsq.ipynb", ("", "", False)),
        ("zoe_12345_04_fsq.ipynb", ("", "", False)),
    ],
)
def test_senders_are_read_from_the_names(path, wanted):
    sender = sender_of(path)
    assert (sender.name, sender.id, sender.late) == wanted


def test_names_that_only_look_like_canvas_are_not_one_student():
    names = ["cs_101_2026_ann.ipynb", "cs_101_2026_bo.ipynb", "cy_1_2_a.zip/1.ipynb", "cy_1_2_a.zip/2.ipynb"]
    assert [sender.name for sender in senders_of(names)] == ["", "", "cy", "cy"]


@pytest.mark.parametrize("name", ["lab_3_4_fsq.ipynb", "fsq_3_4_final.ipynb", "dance_2026_10_12.ipynb"])
def test_one_file_name_in_each_students_folder_is_not_one_student(name):
    assert not any(sender.known for sender in senders_of([f"alice/{name}", f"bob/{name}"]))


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_linked_folder_is_followed_and_a_broken_link_gets_a_row(tmp_path):
    write(tmp_path, {"in/ann/a.ipynb": SMALL, "elsewhere/a.ipynb": SMALL})
    for name, target in {"bo": "elsewhere", "cy": "gone", "ann/up": "in"}.items():
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    found = {one.name: one.problem or one.work.chapter for one in collect([tmp_path / "in"])[0]}
    assert "link" in found.pop("cy") and found == {"ann/a.ipynb": "04_fsq", "bo/a.ipynb": "04_fsq"}


def test_a_notebook_with_two_chapters_is_two_submissions(tmp_path):
    first, second = notebook(written="Four."), notebook(written="Five.", start="solutions/05_hfsq.ipynb")
    found, _ = collect([write(tmp_path, {"a.ipynb": {"cells": first["cells"] + second["cells"]}})])
    assert [(one.work.chapter, one.work.written) for one in found] == [
        ("04_fsq", ["Four."]),
        ("05_hfsq", ["Five."]),
    ]


def test_format_3_is_converted_and_a_merge_conflict_is_named(tmp_path):
    content = notebook(written="Old.")
    for cell in content["cells"]:
        cell |= {"outputs": []} if cell["cell_type"] == "code" else {}
    old = nbformat.writes(nbformat.reads(json.dumps(content), 4), version=3).encode()
    work = work_of(tmp_path, old)
    assert b"worksheets" in old and work.code == work_of(tmp_path, content).code and work.written == ["Old."]
    merged = json.dumps(content, indent=1).replace("\n", "\n<<<<<<< HEAD\n=======\n>>>>>>> main\n", 1)
    assert "conflict markers" in work_of(tmp_path, merged.encode())


def test_an_answer_is_found_after_an_upgrade_has_reworded_its_chapter(tmp_path):
    content = notebook(written="Mine.", start="notebooks/04_fsq.ipynb")
    place = next(i for i, cell in enumerate(content["cells"]) if cell["source"] == "Mine.")
    content["cells"][place - 1]["source"] = "### Written question\n\nIn other words."
    content["cells"][place + 1]["source"] = "## Another heading"
    assert work_of(tmp_path, content).written == ["In other words.\n\nMine."]  # so the student typed them
    content["metadata"]["course"]["generated"] = "an earlier version"
    assert work_of(tmp_path, content).written == ["Mine."]


def test_a_canvas_export_gives_every_student_a_row(tmp_path):
    inner = {
        "a/04.ipynb": SMALL,
        "__MACOSX/a/._04.ipynb": b"\0",
        "a/.ipynb_checkpoints/04-checkpoint.ipynb": SMALL,
    }
    assert found_in(
        tmp_path,
        {
            "ann_1_10_Copy of my lab.ipynb": SMALL,
            "ann_1_11_data.zip": zipped({"plot.png": b""}),
            "bo_LATE_2_20_lab.zip": zipped(inner),
            "cy_3_30_04_fsq.ipynb - Colab.pdf": b"%PDF",
            "cy_3_31_04_fsq.py": b"",
            "di_4_text.html": b"<p>",
            "ed_5_50_lab 4": SMALL,
            "fay_6_60_lab.zip": zipped({"04.ipynb": SMALL})[:-30],
            "gus_7_70_lab.zip": zipped({"04.pdf": b""}),
        },
    ) == {
        "ann_1_10_Copy of my lab.ipynb": "04_fsq",
        "bo_LATE_2_20_lab.zip/a/04.ipynb": "04_fsq",
        "cy_3_30_04_fsq.ipynb - Colab.pdf": NO_NOTEBOOK,
        "di_4_text.html": NO_NOTEBOOK,
        "ed_5_50_lab 4": "04_fsq",
        "fay_6_60_lab.zip": "it cannot be unpacked: it is cut off, damaged or not a zip. Get a fresh copy.",
        "gus_7_70_lab.zip": NO_NOTEBOOK,
    }


def test_a_moodle_export_reads_the_same_zipped_or_unpacked(tmp_path):
    files = {
        unicodedata.normalize("NFD", "Zoë Ng_7_assignsubmission_file/04_fsq.ipynb"): SMALL,
        "Zoë Ng_7_assignsubmission_onlinetext/onlinetext.html": b"",
        "Al_8_assignsubmission_onlinetext/onlinetext.html": b"",
    }
    wanted = {
        "Zoë Ng_7_assignsubmission_file/04_fsq.ipynb": "04_fsq",
        "Al_8_assignsubmission_onlinetext/onlinetext.html": NO_NOTEBOOK,
    }
    assert found_in(tmp_path, files) == wanted
    submissions, passed_over = collect(
        [write(tmp_path / "in", files | {"roster.csv": b"", ".DS_Store": b""})]
    )
    assert {one.name for one in submissions} == wanted.keys() and passed_over == ["roster.csv"]


GRADESCOPE = """---
submission_7:
  :submitters:
  - :name: Zoë Ng
    :sid: 0071
    :email:
  - :name: Ann Lee
    :sid: '72'
    :email: ann@x.edu
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: 2026-01-05 10:00:00.000000000 Z
submission_70:
  :submitters:
  - :name: No
    :email: no@x.edu
"""


def test_gradescopes_export_names_each_member_of_a_group_zipped_or_unpacked(tmp_path):
    files = {
        "export/submission_metadata.yml": GRADESCOPE.encode(),
        "export/submission_7/04.ipynb": SMALL,
        "export/submission_70/04.pdf": b"",
        "export/submission_70/submission_metadata.yml": b"not the export's",
    }
    write(tmp_path, {"a.zip": zipped(files), **files})
    for path in ("a.zip", "export"):
        found, _ = collect([tmp_path / path])
        assert [(one.sender.name, one.sender.id, bool(one.work)) for one in found] == [
            ("Zoë Ng", "0071", True),
            ("Ann Lee", "ann@x.edu", True),
            ("No", "no@x.edu", False),
        ]
        assert len({one.origin for one in found}) == 3
    write(tmp_path, {"export/submission_metadata.yml": GRADESCOPE[:30].encode()})
    with pytest.raises(CourseError, match=r"submission_metadata\.yml: it is damaged"):
        collect([tmp_path / "export"])


def test_a_projects_weights_go_with_their_own_students_notebook(tmp_path):
    chapter = "19b_chart_project"

    def entry(value):
        weights, header = {"w": np.full(1, value)}, entries.Header(chapter=chapter, written=value)
        return save(weights, entries.metadata_for(header, save(weights)))

    project = {"cells": [code(f"begin('{chapter}')")]}
    anns = entry(1)
    layouts = [
        {
            "ann_1_10_p.ipynb": project,
            "ann_1_11_w.zip": zipped({"w.safetensors": anns}),
            "bo_2_20_p.ipynb": project,
        },
        {"ann/p.ipynb": project, f"ann/my_answers/{chapter}.safetensors": anns, "bo/p.ipynb": project},
        {
            "ann.ipynb": project,
            "ann.safetensors": anns,
            "bo.ipynb": project,
            "whose.safetensors": entry(2),
        },
    ]
    for files in layouts:
        found, _ = collect([write(tmp_path, {"a.zip": zipped(files)}) / "a.zip"])
        assert [one.work.weights for one in found] == [entries.encoded(anns), ""]


def test_accents_survive_a_zip_that_does_not_declare_utf8(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"ZoXX\\04.ipynb": SMALL}).replace(b"XX", "ë".encode()))
    assert [one.name for one in collect([tmp_path / "a.zip"])[0]] == ["Zoë/04.ipynb"]


def test_a_zip_writes_nothing_and_cannot_grow_without_end(tmp_path, monkeypatch):
    nested = zipped({"04.ipynb": SMALL})
    for _ in range(4):
        nested = zipped({"a.zip": nested})
    monkeypatch.setattr(unpacking, "LARGEST_NOTEBOOK", 1000)
    many = zipped({f"{number}.ipynb": b"" for number in range(600)})
    found = found_in(
        tmp_path / "in", {"../x.ipynb": SMALL, "big.ipynb": b" " * 1001, "a.zip": nested, "m.zip": many}
    )
    assert found["../x.ipynb"] == "04_fsq" and "larger than" in found["big.ipynb"]
    assert "other zips" in found["a.zip/a.zip/a.zip/a.zip"] and len(found) == 3 + 501
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "export.zip"]


def test_a_folder_that_cannot_be_opened_costs_the_others_nothing(tmp_path, monkeypatch):
    write(tmp_path, {"ann/a.ipynb": SMALL, "bo/a.ipynb": SMALL})
    scandir = os.scandir

    def locked(path):
        if str(path).endswith("ann"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", locked)
    ann, bo = collect([tmp_path])[0]
    assert "cannot be opened" in ann.problem and bo.work


def test_paths_with_nothing_to_grade_are_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.ipynb"):
        with pytest.raises(CourseError, match=path.name):
            collect([path])


def work_of(tmp_path, content, name="a.ipynb"):
    (submission,), _ = collect([write(tmp_path, {name: content}) / name])
    return submission.work or submission.problem


def test_a_chapter_is_known_by_whatever_is_left_of_it(tmp_path):
    for content, name in [
        ({"cells": [code('# begin("01_motion")\nbegin("04")')]}, "01_motion.ipynb"),
        ({"cells": [code("def bound(): pass")]}, "01_motion.ipynb"),
        ({"cells": [], "metadata": {"course": {"chapter": "04_fsq"}}}, "a.ipynb"),
        ({"cells": []}, "my 04_fsq (1).ipynb"),
    ]:
        assert work_of(tmp_path, content, name).chapter == "04_fsq"


def test_editors_and_encodings_change_nothing(tmp_path):
    content = notebook(written="Très bien.\nTwo lines.")
    wanted = work_of(tmp_path, content)
    assert wanted.written == ["Très bien.\nTwo lines."]
    windows = [cell | {"source": "".join(cell["source"]).replace("\n", "\r\n")} for cell in content["cells"]]
    colab = [cell | {"metadata": {"id": "x1"}} for cell in content["cells"]]
    for variant in [
        {"cells": windows},
        {"cells": colab, "metadata": {"colab": {"provenance": []}}, "nbformat": 4, "nbformat_minor": 0},
        {
            "cells": [cell | {"metadata": None} for cell in content["cells"]],
            "metadata": None,
        },
        json.dumps(content, ensure_ascii=False).encode("utf-16"),
    ]:
        assert work_of(tmp_path, variant) == wanted


@pytest.mark.parametrize("content", [b"", b"[]", b'{"cells": 3}', b'{"cells": [3]}', b"\xff\0\xfe\1" * 99])
def test_a_file_that_is_no_notebook_has_a_problem(tmp_path, content):
    assert isinstance(work_of(tmp_path, content), str)


def test_a_written_answer_is_found_wherever_it_was_put(tmp_path):
    content = json.loads(as_bytes(stripped(notebook())))
    place = next(
        i for i, cell in enumerate(content["cells"]) if "Write your answer" in "".join(cell["source"])
    )
    content["cells"][place - 1]["source"] += ["\n\nUnder the question."]
    content["cells"][place + 1 : place + 1] = [
        {"cell_type": "markdown", "source": "## Mine \ud800"},
        code("1 + 1"),
    ]
    assert work_of(tmp_path, content).written == ["Under the question.\n\n## Mine ?\n\n```python\n1 + 1\n```"]


def test_one_student_has_one_page_and_two_never_share():
    names = [
        "ann_1_10_a.ipynb",
        "ann_1_11_b.ipynb",
        "x/A.ipynb",
        "x/a.ipynb",
        "../con.ipynb",
        "nul.ipynb",
        "é" * 300,
    ]
    pages = page_names([Marks(name, name, "", sender_of(name)) for name in names])
    assert pages[:6] == ["ann 1.html", "ann 1.html", "x - A.html", "x - a (2).html", "_con.html", "_nul.html"]
    assert len(pages[6].encode()) < 200


def test_the_same_student_twice_is_noted_and_formulas_stay_text():
    def marks(name, passed):
        return Marks(
            name,
            name,
            "",
            sender_of(name),
            "04_fsq",
            max_score=2,
            outcomes=[Outcome("bound", "", 2, passed, "")],
        )

    rows = [
        marks("ann_1_10_a.ipynb", False),
        marks("ann_LATE_1_11_a-1.ipynb", True),
        marks("@a;=b.ipynb", True),
    ]
    _, first, second, third = grade_book(rows, ["", "", ""]).splitlines()
    assert ",not the best of 2" in first and ",ann,1,late,,the best of 2" in second
    assert third.startswith("'@a;'=b.ipynb,04_fsq,2,")
