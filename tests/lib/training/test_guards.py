"""Settings out of range, damaged checkpoints, a wrong --resume, and Ctrl-C."""

import contextlib
import importlib
import json
import signal
import time
from dataclasses import dataclass, replace

import pytest
import torch
import typer
from safetensors.torch import save_file

from course_lib.errors import CourseError
from course_lib.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from course_lib.training.run import Run
from course_lib.training.script import run_app, run_recipe
from course_lib.training.settings import Counts, LoopSettings, as_json, overridden, updated
from course_tools.cli.train import RECIPES


@dataclass(frozen=True)
class Settings(LoopSettings):
    hidden: Counts = (8,)
    data: str = ""


@pytest.mark.parametrize(
    "mistake",
    [
        "betas=[0.9]",
        "betas=[0.9,1]",
        "weight_decay=-1",
        "hidden=[1.5]",
        "hidden=[]",
        "hidden=[0]",
        "hidden=8",
        "learning_rate=-1",
        "learning_rate=nan",
        "learning_rate=NaN",
        "clip=0",
        "averaging=7",
        "steps=true",
        "tensorboard=2",
        "seed=1e30",
    ],
)
def test_a_setting_outside_its_declared_range_is_refused_by_name(mistake):
    with pytest.raises(CourseError, match=f"The setting {mistake.partition('=')[0]} cannot be"):
        overridden(Settings(), [mistake])


def test_numbers_are_taken_as_people_type_them():
    typed = ["learning_rate=.002", "steps=1e4", "batch=1_000", "betas=(.5,.9)", "hidden=4,2", "clip=inf"]
    expected = Settings(10_000, 1000, 0.002, (0.5, 0.9), clip=float("inf"), hidden=(4, 2))
    assert overridden(Settings(), typed) == expected


@pytest.mark.parametrize("change", [{"clip": 0}, {"steps": 0}, {"seed": -1}, {"precision": "fp8"}])
def test_settings_that_are_made_in_python_are_held_to_their_ranges(change):
    with pytest.raises(CourseError, match=f"The setting {next(iter(change))} cannot be"):
        Settings(**change)


def test_a_changed_byte_anywhere_in_a_checkpoint_is_noticed(tmp_path):
    path = tmp_path / "model.safetensors"
    tensors = {"weight": torch.ones(2, 2), "count": torch.tensor(3), "none": torch.ones(0)}
    save_checkpoint(path, Checkpoint("toy", {"width": 777}, tensors), half=True)
    whole = path.read_bytes()
    assert load_checkpoint(path, "toy").settings == {"width": 777}
    for damaged in (whole[:-4] + bytes(4), whole.replace(b": 777", b": 778")):
        path.write_bytes(damaged)
        with pytest.raises(CourseError, match="checksum"):
            load_checkpoint(path, "toy")


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_a_checkpoint_with_no_checksum_loads_only_if_it_is_finite(tmp_path, value):
    path, header = tmp_path / "model.safetensors", {"format": 1, "kind": "toy", "settings": {}, "notes": {}}
    save_file({"weight": torch.ones(1)}, path, {"course": json.dumps(header)})
    assert load_checkpoint(path, "toy").tensors["weight"] == 1
    save_file({"weight": torch.tensor([1, value])}, path, {"course": json.dumps(header)})
    with pytest.raises(CourseError, match="weight are not finite"):
        load_checkpoint(path, "toy")


def test_a_run_does_not_resume_on_a_file_that_has_changed(tmp_path):
    (clip := tmp_path / "clip.csv").write_text("1")
    run = Run(tmp_path / "run", "toy", Settings(data=str(clip)), resume=True)
    with run.opened():
        run.save({"a": torch.ones(1)}, {"a": torch.ones(1)}, [], {})
    with replace(run).opened() as saved:
        assert saved.tensors["a"] == 1
    clip.write_text("2")
    with pytest.raises(CourseError, match="clip.csv: it has changed"), replace(run).opened():
        pass


def test_resume_needs_the_folder_and_says_when_it_starts_afresh(tmp_path, capsys):
    def resume(out):
        presets = {"laptop": Settings()}
        run_recipe("toy", presets, lambda *_: print("ran"), out, "laptop", None, True, None, False, None)

    with pytest.raises(CourseError, match="no run there"):
        resume(tmp_path / "mistyped")
    resume(tmp_path)
    said = capsys.readouterr()
    assert said.out.count("ran\n") == 1 and "from the beginning" in said.err


class DroppedByPython:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def dropped_by_a_library():
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("press", [DroppedByPython, dropped_by_a_library])
def test_ctrl_c_stops_a_command_even_where_it_is_dropped(monkeypatch, request, press):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    app, finished = typer.Typer(), []

    @app.command()
    def command():
        press()
        for _ in range(500):
            time.sleep(0.01)
        finished.append(True)

    monkeypatch.setattr("sys.argv", ["command"])
    with pytest.raises(SystemExit) as stopped:
        run_app(app)
    assert stopped.value.code == 130 and not finished


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_preset_is_within_its_ranges(recipe):
    for preset in importlib.import_module(RECIPES[recipe]).PRESETS.values():
        assert updated(preset, as_json(preset), ranges=True) == preset


@pytest.mark.parametrize(
    ("recipe", "mistake"),
    [
        ("tracker", "gamma=7"),
        ("tracker", "hidden=[1.5]"),
        ("tracker", "guide.ramp.alpha=-1"),
        ("prior", "model.width=0"),
        ("hfsq", "model.groups=7"),
        ("hfsq", "speeds=[0]"),
        ("duet", "model.width=0"),
        ("duet", "model.heads=7"),
        ("duet", "music_dropout=2"),
        ("placement", "model.heads=7"),
        ("selection", "model.filters=[4]"),
    ],
)
def test_a_recipes_own_settings_have_ranges(recipe, mistake):
    with pytest.raises(CourseError, match=mistake.partition("=")[0].split(".")[-1]):
        overridden(importlib.import_module(RECIPES[recipe]).PRESETS["smoke"], [mistake])
