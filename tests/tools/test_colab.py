import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from course_lib import colab
from course_lib.classroom.notebook_file import authored, read_notebook
from course_lib.errors import CourseError
from course_lib.paths import ROOT
from course_tools.authoring import repository
from course_tools.authoring.build import for_students, refreshed
from course_tools.authoring.colab_cell import SET_UP
from course_tools.authoring.stamp import staleness

WHEEL = "machines_that_dance-0.1.0-py3-none-any.whl"


@pytest.fixture
def fake_colab(monkeypatch, tmp_path):
    """A Colab without the course, whose /content is `tmp_path`, and whose pip only notes what it is asked."""
    seen = SimpleNamespace(upload=[], installed=[], mounted=[], failure="")

    def upload():
        return {name: Path(name).write_bytes(b"") for name in seen.upload}

    def pip(command, **_):
        seen.installed.append(command[-1])
        return SimpleNamespace(returncode=len(seen.failure), stderr=seen.failure)

    def run(address="", drive=False):
        source = SET_UP.substitute(repository=address).replace("/content", tmp_path.as_posix())
        exec(source.replace("KEEP_ON_DRIVE = False", f"KEEP_ON_DRIVE = {drive}"), {})

    module = SimpleNamespace(
        files=SimpleNamespace(upload=upload), drive=SimpleNamespace(mount=seen.mounted.append)
    )
    monkeypatch.setitem(sys.modules, "google.colab", module)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setattr(subprocess, "run", pip)
    monkeypatch.setattr(colab, "lacking", lambda *_: [])
    monkeypatch.setenv("COURSE_CACHE", "")
    monkeypatch.chdir(tmp_path)
    seen.run = run
    return seen


def test_elsewhere_the_cell_does_nothing(capsys):
    names = {}
    exec(SET_UP.substitute(repository=""), names)
    assert set(names) == {"__builtins__", "sys", "KEEP_ON_DRIVE", "set_up_colab"}
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "installed"),
    [(WHEEL, WHEEL), (WHEEL.replace(".whl", " (1).whl"), WHEEL), ("any name.zip", "any name.zip")],
)
def test_without_an_address_the_course_comes_from_an_upload(fake_colab, tmp_path, name, installed):
    (tmp_path / "my songs.zip").touch()
    fake_colab.upload = [name]
    fake_colab.run()
    assert fake_colab.installed == [str(tmp_path / installed)] and (tmp_path / installed).exists()


def test_an_uploaded_copy_comes_before_the_address(fake_colab, tmp_path):
    fake_colab.run("git+file:///course@main")
    (tmp_path / WHEEL).touch()
    fake_colab.run("git+file:///course@main")
    assert fake_colab.installed == ["git+file:///course@main", str(tmp_path / WHEEL)]


def test_a_wrong_upload_is_explained(fake_colab):
    fake_colab.upload = ["04_fsq.ipynb"]
    with pytest.raises(RuntimeError, match="No .whl or .zip"):
        fake_colab.run()
    fake_colab.upload, fake_colab.failure = [WHEEL], "not a zip file"
    with pytest.raises(RuntimeError, match="replace it.\nnot a zip file"):
        fake_colab.run()


def test_drive_keeps_the_upload_the_downloads_and_the_runs(fake_colab, tmp_path):
    fake_colab.upload = [WHEEL]
    fake_colab.run(drive=True)
    fake_colab.upload = []
    os.chdir(tmp_path)
    fake_colab.run(drive=True)  # another day
    kept = tmp_path / "drive/MyDrive/machines-that-dance"
    assert fake_colab.mounted and fake_colab.installed == [str(kept / WHEEL)] * 2
    assert Path.cwd() == kept and Path(os.environ["COURSE_CACHE"]).parent == kept


def test_only_what_is_lacking_is_asked_for():
    needs = ["torch>=2.6", "mujoco>=3.3", "jupyterlab>=4", "setuptools<81", "Py_Yaml", "ruff; extra == 'dev'"]
    installed = {"torch": "2.11.0+cu128", "setuptools": "82.0", "py-yaml": "6"}
    assert [requirement.name for requirement in colab.lacking(needs, installed)] == ["mujoco", "setuptools"]


def test_pip_may_change_no_other_package(monkeypatch):
    def pip(command, **_):
        pins = Path(command[command.index("--constraint") + 1]).read_text()
        return SimpleNamespace(returncode=1, stderr=f"{command[-1]} with {pins}")

    monkeypatch.setattr(subprocess, "run", pip)
    monkeypatch.setattr(colab.metadata, "requires", lambda name: ["numpy>=2", "mujoco>=3.3"])
    monkeypatch.setattr(colab, "installed_versions", lambda: {"numpy": "2.1.3", "mujoco": "2.0"})
    with pytest.raises(CourseError, match="could not install mujoco(?s:.*)mujoco>=3.3 with numpy===2.1.3\n$"):
        colab.prepare()


def test_the_address_drives_the_badge_and_the_install_and_leaves_the_stamp_alone(monkeypatch):
    solution = read_notebook(ROOT / "solutions/04_fsq.ipynb")
    monkeypatch.setattr(repository, "ADDRESS", "https://github.com/OWNER/NAME")
    published = refreshed(refreshed(solution, "04_fsq"), "04_fsq")
    for folder, notebook in [("solutions", published), ("notebooks", for_students(published))]:
        badge, _title, set_up, *_ = notebook.cells
        assert badge.source.endswith(f"/github/OWNER/NAME/blob/main/{folder}/04_fsq.ipynb)")
        assert '"git+https://github.com/OWNER/NAME@main"' in set_up.source
        assert len(notebook.cells) == len(authored(notebook.cells)) + 2
    assert staleness(published) == staleness(solution)

    monkeypatch.setattr(repository, "ADDRESS", "")
    added = [cell.source for cell in refreshed(published, "04_fsq").cells if cell.id.startswith("colab")]
    assert len(added) == 1 and "http" not in added[0]
