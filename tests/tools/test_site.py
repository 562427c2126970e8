import json
import shutil
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

from course_lib.classroom.notebook_file import authored, read_notebook, tags
from course_lib.classroom.registry import chapter_checks, chapters
from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_lib.viz import slider, switch
from course_tools.authoring import repository, sliders
from course_tools.site import api, book, contents, live
from course_tools.site.chapter import chapter_page
from course_tools.site.links import relinked
from course_tools.site.maths import mathml


def solution(chapter):
    return read_notebook(ROOT / "solutions" / f"{chapter}.ipynb")


@pytest.mark.parametrize("chapter", chapters())
def test_a_page_has_every_exercise_and_picture_and_no_rubric(chapter, tmp_path):
    notebook = solution(chapter)
    page = chapter_page(chapter, notebook, {}, tmp_path)
    assert page.count('<div class="exercise">') == page.count(">A solution<") == len(chapter_checks(chapter))
    assert page.count("<div") == page.count("</div>") and page.count("<details") == page.count("</details>")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert page.count("<img ") == sum("image/png" in o.get("data", {}) or live.moves(o) for o in outputs)
    rubrics = [cell.source[-60:] for cell in notebook.cells if "rubric" in tags(cell)]
    assert not any(text in page for text in [*rubrics, "assert_complete", "set_up_colab", "Your code:"])


def test_printed_text_stays_text_and_the_address_adds_a_link(tmp_path, monkeypatch):
    notebook = solution("04_fsq")
    printed = next(o for cell in notebook.cells for o in cell.get("outputs", []) if "mm" in o.get("text", ""))
    printed.text = "<b>x</b>\n\n# y"
    monkeypatch.setattr(repository, "ADDRESS", "https://github.com/OWNER/NAME")
    page = chapter_page("04_fsq", notebook, {}, tmp_path)
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "OWNER/NAME/blob/main/notebooks/04_fsq.ipynb" in page


def test_an_opening_ends_at_its_moving_picture_unless_a_later_cell_is_tagged():
    notebook = solution("04_fsq")
    (_, imports, _), (_, picture, wanted) = live.opening(notebook)
    assert "begin(" in imports and "watch(" in picture and wanted
    authored(notebook.cells)[5].metadata.tags = ["live"]
    assert [(index, wanted) for index, _, wanted in live.opening(notebook)] == [
        (1, False),
        (3, True),
        (5, True),
    ]


def test_a_widget_with_too_many_combinations_is_drawn_a_step_at_a_time():
    digits = {f"n{at}": slider("digit", 0, count - 1, 1) for at, count in enumerate([8, 5, 5, 5])}
    widget = sliders.record(lambda **values: print(*values.values()), digits, {})
    assert [control["values"] for control in widget["controls"]] == [list(range(n)) for n in (8, 5, 5, 5)]
    assert len(widget["views"]) == 20
    for setting, view in zip(widget["settings"], widget["views"], strict=True):
        assert view[0]["text"].split() == list(map(str, setting)) and setting.count(1) >= 3
    few = {"a": switch("a"), "b": slider("b", 0, 3, 0)}
    assert len(sliders.record(lambda **_: None, few, {})["views"]) == 8


def test_a_plotly_figure_keeps_its_picture_and_its_text_stays_text(tmp_path):
    notebook, figure = solution("04_fsq"), {"data": [{"name": '"><b>'}], "layout": {}}
    still = next(
        o for cell in notebook.cells for o in cell.get("outputs", []) if "image/png" in o.get("data", {})
    )
    still.data["application/vnd.plotly.v1+json"] = figure
    plot = BeautifulSoup(chapter_page("04_fsq", notebook, {}, tmp_path), "html.parser").select_one(
        ".plotly-figure"
    )
    assert json.loads(plot["data-figure"]) == figure and plot.img["alt"] and (tmp_path / "plotly.js").exists()


def test_parts_and_guides_follow_the_readme_and_miss_nothing(tmp_path):
    readme = "| Base | [a](solutions/01_a.ipynb) |\n| Robot: it walks | [b](solutions/03_b.ipynb) |\n[z](docs/z.md)"
    assert contents.parts(readme, ["00_tour", "01_a", "02_new", "04_new"]) == {
        "Start here": ["00_tour"],
        "Base": ["01_a", "02_new"],
        "Robot": ["04_new"],
    }
    (tmp_path / "docs").mkdir()
    for name in "az":
        (tmp_path / f"docs/{name}.md").touch()
    assert [path.stem for path in contents.guides(readme, tmp_path)] == ["z", "a"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("[a](../solutions/04_fsq.ipynb)", "[a](../chapters/04_fsq.md)"),
        ("[`a`](../notebooks/04_fsq.ipynb#part)", "[`a`](../chapters/04_fsq.md#part)"),
        ("[a](../solutions/05_hfsq.ipynb) [b](../solutions) [c](teaching/lectures/01-rotations.md)", "a b c"),
        ("![a](duet.avif) [b](../LICENSE)", "![a](../files/docs/duet.avif) [b](../files/LICENSE)"),
        ("`f[0](../LICENSE)` [a](gone.md) [b](#here)", "`f[0](../LICENSE)` [a](gone.md) [b](#here)"),
    ],
)
def test_links_lead_to_pages_and_never_to_a_solution_file(written, shown, tmp_path):
    pages = {ROOT / "docs/x.md": "docs/x.md", ROOT / "solutions/04_fsq.ipynb": "chapters/04_fsq.md"}
    assert relinked(written, ROOT / "docs/x.md", pages, tmp_path, ROOT) == shown


def test_a_formula_becomes_mathml_with_its_text_escaped():
    assert "<mfrac>" in mathml(r"\frac{a}{b}", block=True)
    assert "<b>" not in mathml(r"a<b>c \text{<b>}", block=False)


@pytest.mark.parametrize(
    ("latex", "drawn"),
    [
        (r"\arg\min \big\lVert x", "argmin‖x"),
        (r"\mathcal L \mathcal N \mathbb E \mathbb R", "ℒ𝒩𝔼ℝ"),
        (r"\text{time\_mlp} \hat x", "time_mlpxˆ"),
    ],
)
def test_symbols_that_the_converter_leaves_unfinished_are_mended(latex, drawn):
    assert "".join(ElementTree.fromstring(mathml(latex, block=False)).itertext()) == drawn


@pytest.mark.parametrize(("command", "sign"), [(r"\sim", "∼"), (r"\pm", "±")])
def test_an_operator_is_spaced_as_one(command, sign):
    assert f"<mo>{sign}</mo>" in mathml(f"a {command} b", block=False)


def test_a_dead_link_or_an_unknown_command_stops_the_build(tmp_path):
    (tmp_path / "source/as-is").mkdir(parents=True)
    (tmp_path / "source/index.md").write_text("# A\n\n[b](gone.md) $\\nonesuch x$\n")
    with pytest.raises(CourseError) as refusal:
        book.run_sphinx(tmp_path / "source", tmp_path / "built")
    assert all(words in str(refusal.value) for words in ["index.md:3", "gone.md", r"command \nonesuch"])


def test_the_reference_tells_two_types_of_one_name_apart_and_lists_a_property_once(tmp_path, monkeypatch):
    (package := tmp_path / "toy").mkdir()
    (package / "__init__.py").write_text('"""A toy."""')
    for name in "ab":
        (package / f"{name}.py").write_text("class Level: ...")
    (package / "c.py").write_text(
        "Level = int\ndef f(level: Level): ...\n"
        "class C:\n  @property\n  def p(self): ...\n  @p.setter\n  def p(self, value): ...\n"
    )
    monkeypatch.setattr(api, "PACKAGE", package)
    monkeypatch.setattr(api, "PACKAGES", [package])
    source = tmp_path / "source"
    (source / "as-is").mkdir(parents=True)
    (source / "index.md").write_text("# A\n" + contents.toctree([api.write_reference(source)]))
    book.run_sphinx(source, tmp_path / "built")
    assert (tmp_path / "built/library/toy.html").read_text("utf-8").count('id="toy.c.C.p"') == 1


def test_a_build_replaces_only_its_own_files(tmp_path, monkeypatch):
    made, out = tmp_path / "made", tmp_path / "out"
    monkeypatch.setattr(book, "write_pages", lambda *_: None)
    monkeypatch.setattr(book, "run_sphinx", lambda _, built: shutil.copytree(made, built))
    made.mkdir()
    (made / "old.html").touch()
    book.build_site(out, [])
    (out / "CNAME").write_text("mine")
    (made / "old.html").rename(made / "new.html")
    book.build_site(out, [])
    assert {path.name for path in out.iterdir()} == {"CNAME", "new.html", book.RECEIPT}
    assert json.loads((out / book.RECEIPT).read_text()) == {"format": 1, "files": ["new.html"]}
    for taken in (made, out / "CNAME"):
        with pytest.raises(CourseError, match="something other than this site"):
            book.build_site(taken, [])
