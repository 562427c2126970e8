import pytest

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import on_disk
from course_lib.exercise import EXERCISES


@pytest.fixture(autouse=True)
def no_answer_outlives_its_test():
    before = {name: exercise.answer for name, exercise in EXERCISES.items()}
    yield
    for name, exercise in EXERCISES.items():
        exercise.answer = before.get(name)


@pytest.fixture(scope="session")
def recordings():
    """The data folder that holds the salsa takes."""
    folder = on_disk(catalogue()["salsa"])
    if folder is None:
        pytest.skip("needs the salsa recordings: run `course data fetch`, or set COURSE_DATA")
    return folder


@pytest.fixture
def studio_only(monkeypatch, tmp_path):
    """No recordings and no network, whatever this computer has."""
    monkeypatch.delenv("COURSE_DATA", raising=False)
    monkeypatch.setenv("COURSE_CACHE", str(tmp_path / "empty cache"))
