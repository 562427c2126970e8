"""A run goes on only with the data that it began with."""

import shutil
from dataclasses import dataclass

import pytest
import torch

from course_lib.data.tiers import tiers_used
from course_lib.errors import CourseError
from course_lib.training.run import Run


@dataclass(frozen=True)
class Settings:
    data: str = ""


def train(out, data="", loading=lambda: None):
    run = Run(out, "toy", Settings(str(data)), resume=True)
    with run.opened():
        loading()
        run.save({"weight": torch.ones(1)}, {"weight": torch.ones(1)}, [], {})


@pytest.mark.parametrize(
    ("then", "now", "advice"),
    [("recorded", "studio", "course data fetch toys"), ("studio", "recorded", "--out")],
)
@pytest.mark.parametrize("late", [False, True])
def test_another_tier_is_refused_and_the_run_stays_as_it_was(tmp_path, monkeypatch, then, now, advice, late):
    monkeypatch.setitem(tiers_used, "toys", then)
    train(tmp_path)
    before = (tmp_path / "state.safetensors").read_bytes()
    tiers_used.pop("toys") if late else tiers_used.update(toys=now)
    with pytest.raises(CourseError, match=advice):
        train(tmp_path, loading=lambda: tiers_used.update(toys=now))
    assert (tmp_path / "state.safetensors").read_bytes() == before
    tiers_used["toys"] = then
    train(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: (data / "deep/b.csv").unlink(),
        lambda data: (data / "c.csv").write_text("5,6"),
        lambda data: (data / "a.csv").write_text("1,9"),
    ],
    ids=["a file has gone", "a file is new", "a file is edited"],
)
def test_a_changed_folder_is_refused_and_a_copy_of_it_is_not(tmp_path, change):
    data, out = tmp_path / "data", tmp_path / "data/runs/first"
    (data / "deep").mkdir(parents=True)
    (data / "a.csv").write_text("1,2")
    (data / "deep/b.csv").write_text("3,4")
    train(out, data)
    shutil.copytree(data.rename(tmp_path / "moved"), data, copy_function=shutil.copyfile)
    (data / ".DS_Store").write_text("a file manager was here")
    train(data / "runs/second", data)
    train(out, data)
    change(data)
    with pytest.raises(CourseError, match="has changed since the run"):
        train(out, data)
