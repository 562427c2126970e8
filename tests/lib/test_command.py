"""How a command stops."""

import signal
import subprocess
import sys

import pytest

from course_lib.paths import ROOT

HALF_WAY = """
import pathlib, signal, sys, typer
from course_lib.command import run_app
from course_lib.files import replacing

app = typer.Typer()

@app.command()
def write(out: pathlib.Path, number: int):
    with replacing(out) as scratch:
        scratch.write_text("half")
        signal.raise_signal(number)

signal.signal(int(sys.argv[2]), signal.SIG_DFL)  # under nohup it would be ignored
run_app(app)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_command_leaves_the_old_file_and_no_scratch(tmp_path, name):
    (out := tmp_path / "dance.mp4").write_text("whole")
    number = int(getattr(signal, name))
    done = subprocess.run([sys.executable, "-c", HALF_WAY, out, str(number)], cwd=ROOT)
    assert done.returncode == 128 + number
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("dance.mp4", "whole")]
