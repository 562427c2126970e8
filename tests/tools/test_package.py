import os
import subprocess
import sys
import zipfile

import pytest

from course_lib.classroom.registry import chapters
from course_lib.paths import ROOT
from course_tools.authoring.package import build_wheel


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel") / "a new folder")


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Run Python, away from the checkout, on a copy of the course that pip installed from the wheel."""
    site, home = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("home")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", site, wheel], check=True, capture_output=True)
    options = {"cwd": home, "env": {**os.environ, "PYTHONPATH": str(site)}, "capture_output": True}
    return lambda *arguments: subprocess.run([sys.executable, *arguments], text=True, **options)


def test_the_wheel_carries_the_notebooks_and_weights_inside_its_package(wheel):
    files = contents(wheel)
    for path in [*ROOT.glob("assets/*/*.*"), *ROOT.glob("notebooks/*.ipynb")]:
        assert files[f"course_lib/shipped/{path.relative_to(ROOT).as_posix()}"] == path.read_bytes()
    assert all(
        name.startswith(("course_lib/", "course_systems/", "course_tools/", "machines_that_dance-"))
        for name in files
    )


def test_an_installed_copy_finds_its_own_notebooks_and_weights(installed, tmp_path):
    code = f"""
from pathlib import Path
from course_lib import paths
from course_tools.students.lab import copy_notebooks
print(len(copy_notebooks(Path({str(tmp_path)!r}))), paths.asset("weights/hfsq.safetensors").parents[2].name)
"""
    assert installed("-c", code).stdout.split() == [str(len(chapters())), "shipped"]


def test_an_installed_copy_gives_back_the_wheel_that_it_came_from(installed, wheel, tmp_path):
    code = (
        f"import pathlib, course_tools.authoring.package as p; p.build_wheel(pathlib.Path({str(tmp_path)!r}))"
    )
    assert installed("-c", code).stderr == ""
    first, second = contents(wheel), contents(tmp_path / wheel.name)
    record = next(name for name in first if name.endswith("/RECORD"))
    assert sorted(first.pop(record).split()) == sorted(second.pop(record).split())
    assert first == second


def test_an_installed_copy_refuses_to_build_chapters(installed):
    done = installed("-m", "course_tools", "build")
    assert done.returncode == 1 and "installed copy" in done.stderr
