import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell

from course_lib.classroom import notebook, shell
from course_lib.exercise import EXERCISES


@pytest.fixture
def cell(monkeypatch, tmp_path):
    """Runs a cell in a new notebook, whose folder is `tmp_path`, and returns the notebook's names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.setenv("COURSE_ANSWERS", "my_answers")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(notebook, "_sitting", notebook._Sitting())
    monkeypatch.setattr(shell, "listen", lambda *_: None)
    ipython = InteractiveShell.instance()

    def cell(source):
        ipython.run_cell(source, store_history=True).raise_error()
        return ipython.user_ns

    yield cell
    InteractiveShell.clear_instance()
    for exercise in EXERCISES.values():
        exercise.answer = exercise.experiment = None
