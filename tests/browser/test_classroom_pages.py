"""The pages of `course grade` and `course release`, in Chromium."""

import base64
import csv
import hashlib
import io
import re
import zipfile

import nbformat
from PIL import Image
from typer.testing import CliRunner

from course_lib.classroom.registry import chapters
from course_lib.paths import ROOT
from course_tools.cli import app
from course_tools.grading.marking_page import write_marking_page
from course_tools.grading.marks import Marks
from course_tools.grading.rules import Rules
from course_tools.grading.written_marks import LONG_AGO, Entry, WrittenMark
from course_tools.release.plain import write_handout

ESSAY = "<img src=x onerror=alert(1)> is not accuracy."


NO_STORAGE = "Object.defineProperty(window, 'localStorage', { get() { throw new Error('blocked'); } })"
ANSWERS = {"=Zoë.ipynb": ESSAY, "silent.ipynb": ""}


def open_marking_page(page, tmp_path, *entries):
    """With `entries` as the marks that Zoë has been given."""
    rows = [[Marks(name, name, "", chapter="04_fsq", written=[text])] for name, text in ANSWERS.items()]
    given = WrittenMark("=Zoë.ipynb", "04_fsq", "1", "", 3, list(entries))
    write_marking_page(tmp_path / "written.html", rows, [given])
    address = (tmp_path / "written.html").as_uri()
    page.reload() if page.url == address else page.goto(address)
    return page.get_by_label("Mark for =Zoë")


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return {row["submission"]: (row["marks"], row["marked_at"]) for row in csv.DictReader(file)}


def test_a_typed_mark_outlives_a_reload_and_reaches_a_file_without_the_browsers_storage(
    page, photograph, tmp_path
):
    page.add_init_script(NO_STORAGE)
    box = open_marking_page(page, tmp_path)
    assert ESSAY in page.inner_text("article >> nth=0") and page.inner_text("output") == "1 of 2 marked"
    box.fill("2,5")
    page.get_by_label("Comment for =Zoë").fill("Clear.")
    assert page.inner_text("output") == "2 of 2 marked · 1 not downloaded"
    on_leaving = downloaded(page, page.reload)
    assert (box.input_value(), page.get_by_label("Comment for =Zoë").input_value()) == ("2,5", "Clear.")
    assert downloaded(page, page.get_by_role("button").click) == on_leaving
    assert on_leaving["'=Zoë.ipynb"][0] == "2.5" and on_leaving["silent.ipynb"] == ("0", "t0")
    photograph("written")
    assert page.inner_text("output") == "2 of 2 marked" and not page.errors


def test_a_colleagues_newer_mark_stands_and_the_conflict_is_shown(page, photograph, tmp_path):
    box = open_marking_page(page, tmp_path)
    box.fill("1")
    _, when = downloaded(page, page.get_by_role("button").click)["'=Zoë.ipynb"]
    later = int(when[1:]) + 10**9  # by a clock that is days ahead of ours
    open_marking_page(page, tmp_path, Entry(1, int(when[1:]), "mine.csv"), Entry(3, later, "theirs.csv"))
    assert box.input_value() == "3" and "You entered 1 here" in page.inner_text(".conflict")
    assert downloaded(page, page.get_by_role("button").click)["'=Zoë.ipynb"] == ("3", f"t{later}")
    page.set_viewport_size({"width": 390, "height": 844})
    page.locator(".conflict").first.scroll_into_view_if_needed()
    photograph("conflict")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    box.fill("")
    assert "replaces 3" in page.inner_text(".conflict")
    marks, when = downloaded(page, page.get_by_role("button").click)["'=Zoë.ipynb"]
    assert marks == "" and int(when[1:]) > later and not page.errors


def test_a_slip_that_is_typed_back_overrules_nobody(page, tmp_path):
    box = open_marking_page(page, tmp_path)
    box.fill("2")
    box.fill("")
    assert downloaded(page, page.get_by_role("button").click)["'=Zoë.ipynb"] == ("", "")


def test_marks_that_the_last_releases_page_left_in_the_browser_are_taken_up(page, tmp_path):
    key = hashlib.sha256(ascii(("=Zoë.ipynb", "04_fsq", ESSAY)).encode()).hexdigest()[:16]
    page.add_init_script(f"localStorage.setItem('course-mark-{key}', '1.5')")
    assert open_marking_page(page, tmp_path).input_value() == "1.5"
    assert open_marking_page(page, tmp_path, Entry(3, LONG_AGO, "lab-written.json")).input_value() == "3"


def test_a_mark_goes_from_the_marking_page_to_the_students_page(page, photograph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook, picture = nbformat.read(ROOT / "solutions/04_fsq.ipynb", 4), io.BytesIO()
    Image.new("RGB", (90, 40), "teal").save(picture, "png")
    answer = next(cell for cell in notebook.cells if "written" in cell.metadata.get("tags", []))
    answer.source = (
        f"**Usage** is $2^{{10}}$.\n\n|VQ|FSQ|\n|-|-|\n|55|900|\n\n![mine](attachment:a.png) {ESSAY}"
    )
    answer.attachments = {"a.png": {"image/png": base64.b64encode(picture.getvalue()).decode()}}
    with zipfile.ZipFile("in.zip", "w") as export:
        export.writestr("ngzoe_LATE_71_900_04_fsq.ipynb", nbformat.writes(notebook))
    assert CliRunner().invoke(app, ["grade", "in.zip", "--out", "lab.csv", "--no-sandbox"]).exit_code == 0

    page.goto((tmp_path / "lab-written.html").as_uri())
    theirs = page.locator("article .theirs").first
    assert [theirs.locator(tag).count() for tag in ("strong", "math", "table", "img")] == [1] * 4
    page.wait_for_function("document.querySelector('article img').naturalWidth === 90")
    assert page.inner_text(".badge") == "late" and page.locator(".outputs img").count() > 0
    page.get_by_label("Mark for").fill("25")
    assert page.is_visible(".refusal") and page.inner_text("output") == "0 of 1 marked"
    page.get_by_label("Mark for").fill("2.5")
    page.get_by_label("Comment for").fill('Good; but say "why".')
    photograph("marking")
    with page.expect_download() as download:
        page.click("button")
    download.value.save_as("marks.csv")

    (tmp_path / "class.csv").write_text("Name,Email\nZoe Ng,zoe@example.edu\n")
    command = "gradebook lab.csv --roster class.csv --written marks.csv --out term.csv"
    assert CliRunner().invoke(app, command.split()).exit_code == 0
    assert ",12.5,13,96.15," in (tmp_path / "term.csv").read_text()
    page.goto(next(tmp_path.glob("lab-feedback/*.html")).as_uri())
    assert (
        "2.5 / 3" in page.inner_text("body") and page.inner_text(".comment").strip() == 'Good; but say "why".'
    )
    page.locator(".comment").scroll_into_view_if_needed()
    photograph("feedback")
    assert not page.errors


def test_a_handout_prints_on_one_page(page, tmp_path):
    rules = Rules(format=1, note="Due on **Friday at noon**, in the usual place.")
    for chosen in (chapters(), ["01_motion", "09_judging_dance"], ["04_fsq"]):
        write_handout(tmp_path, chosen, rules, "machines_that_dance-0.1.0-py3-none-any.whl", "nbgrader")
        page.goto((tmp_path / "handout.html").as_uri())
        printed = page.pdf(format="Letter", path=tmp_path / f"{len(chosen)}.pdf")  # shorter than A4
        assert len(re.findall(rb"/Type /Page\b", printed)) == 1, chosen
