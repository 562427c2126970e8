import json
from dataclasses import dataclass, replace

import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from course_lib.errors import CourseError
from course_lib.migrations.checkpoints import migrates
from course_lib.training import checkpoint
from course_lib.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from course_lib.training.loop import fit
from course_lib.training.run import Run
from course_lib.training.settings import LoopSettings, overridden

SETTINGS = LoopSettings(steps=12, batch=8, learning_rate=0.05, validate_every=4)


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.2), nn.Tanh(), nn.Linear(8, 1))


def losses(model, x):
    return {"error": (model(x) - x.sum(1, keepdim=True)).square().mean()}


def train(folder, settings=SETTINGS, resume=False, fail_at=None, validate=None):
    def draw(step):
        if step == fail_at:
            raise KeyboardInterrupt
        return torch.randn(settings.batch, 3)

    model = network()
    return model, fit(model, losses, draw, settings, validate, Run(folder, "toy", settings, resume))


def test_it_learns_and_logs(tmp_path):
    _, history = train(tmp_path, replace(SETTINGS, steps=200, validate_every=50))
    assert history[-1]["error"] < history[0]["error"] / 2
    assert [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()] == history


@pytest.mark.parametrize("averaging", [0.0, 0.9])
@pytest.mark.parametrize("fail_at", [2, 4, 9])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, fail_at, averaging):
    settings = replace(SETTINGS, averaging=averaging)
    whole, history = train(tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", settings, fail_at=fail_at)
    resumed, resumed_history = train(tmp_path / "broken", settings, resume=True)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert [row["loss"] for row in resumed_history] == [row["loss"] for row in history]


def test_the_weights_with_the_best_validation_score_are_kept(tmp_path):
    scores, seen = iter([3.0, 1.0, 2.0]), []

    def validate(model):
        seen.append(model[0].bias.clone())
        return {"validation": next(scores)}

    model, _ = train(tmp_path, validate=validate)
    saved = load_checkpoint(tmp_path / "model.safetensors", "toy")
    assert torch.equal(model[0].bias.cpu(), seen[1].cpu()) and torch.equal(
        saved.tensors["0.bias"], seen[1].cpu()
    )
    assert saved.notes["step"] == 8


def test_a_run_takes_over_no_other_folder(tmp_path):
    train(tmp_path / "run")
    before = (tmp_path / "run/model.safetensors").read_bytes()
    with pytest.raises(CourseError, match="--resume"):
        train(tmp_path / "run")
    with pytest.raises(CourseError, match="steps was 12"):
        train(tmp_path / "run", replace(SETTINGS, steps=20), resume=True)
    with pytest.raises(CourseError, match="not empty"):
        train(tmp_path, resume=True)
    with (
        Run(tmp_path / "run", "toy", SETTINGS, True).opened(),
        pytest.raises(CourseError, match="another run"),
    ):
        train(tmp_path / "run", resume=True)
    assert (tmp_path / "run/model.safetensors").read_bytes() == before


def test_a_nan_loss_stops_with_the_last_checkpoint_whole(tmp_path):
    def draw(step):
        return torch.randn(8, 3) * (torch.nan if step == 5 else 1)

    with pytest.raises(CourseError, match="not finite at step 6.*from step 4"):
        fit(network(), losses, draw, SETTINGS, run=Run(tmp_path, "toy", SETTINGS))
    assert all(
        t.isfinite().all() for t in load_checkpoint(tmp_path / "model.safetensors", "toy").tensors.values()
    )


def test_training_leaves_the_callers_random_numbers_alone():
    model = network()
    before = torch.get_rng_state()
    fit(model, losses, lambda step: torch.randn(4, 3), SETTINGS)
    assert torch.equal(torch.get_rng_state(), before)


def test_files_that_are_not_the_right_checkpoint_are_refused(tmp_path, monkeypatch):
    good = Checkpoint("toy", {}, {"w": torch.ones(2, 2)})
    save_checkpoint(tmp_path / "other kind", replace(good, kind="hfsq"))
    (tmp_path / "cut off").write_bytes((tmp_path / "other kind").read_bytes()[:-5])
    torch.save(good.tensors, tmp_path / "pickle")
    save_file(good.tensors, tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT_VERSION", 99)
        save_checkpoint(tmp_path / "newer", replace(good, own={"model": "Mine"}))
    causes = {"other kind": "'hfsq'", "cut off": "damaged", "pickle": "not one of", "foreign": "not one of"}
    for name, cause in (causes | {"newer": "Update the course", "absent": "no such file"}).items():
        with pytest.raises(CourseError, match=f"{name}: .*{cause}"):
            load_checkpoint(tmp_path / name, "toy")


def test_settings_change_from_the_command_line():
    @dataclass(frozen=True)
    class Outer:
        loop: LoopSettings = LoopSettings()
        name: str = ""
        on: bool = True

    changed = overridden(Outer(), ["loop.clip=2", "loop.betas=[0.5,0.9]", "name=Runs/A", "on=False"])
    assert changed == Outer(LoopSettings(clip=2.0, betas=(0.5, 0.9)), "Runs/A", False)
    for name in ("2026", "true", "1e5", "[A]", ""):  # a folder's name stays text
        assert overridden(Outer(), [f"name={name}"]).name == name
    for mistake in [
        "speed=1",
        "loop.steps=many",
        "loop.steps=1.5",
        "on",
        "loop.steps=0",
        "loop.validate_every=0",
    ]:
        with pytest.raises(CourseError):
            overridden(Outer(), [mistake])


def test_accumulated_batches_give_the_gradient_of_one_large_batch():
    rows = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
    pieces, gradients = iter(rows.chunk(3)), []
    for accumulate, draw in [(1, lambda step: rows), (3, lambda step: next(pieces))]:
        model = network()
        model[1].p = 0.0
        fit(model, losses, draw, LoopSettings(steps=1, clip=1e9, accumulate=accumulate))
        gradients.append([weight.grad for weight in model.parameters()])
    torch.testing.assert_close(*gradients)


def test_float16_skips_the_steps_that_overflow_and_resumes_with_its_scale(tmp_path):
    settings = replace(SETTINGS, precision="fp16", steps=40)
    whole, history = train(tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", settings, fail_at=9)
    resumed, _ = train(tmp_path / "broken", settings, resume=True)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert load_checkpoint(tmp_path / "whole/state.safetensors", "toy state").tensors["scaler/scale"] < 2**16
    assert history[-1]["loss"] < history[0]["loss"] / 2


def test_a_run_cut_off_between_its_last_files_is_completed(tmp_path):
    train(tmp_path)
    whole = (tmp_path / "model.safetensors").read_bytes()
    (tmp_path / "model.safetensors").unlink()
    train(tmp_path, resume=True)
    assert (tmp_path / "model.safetensors").read_bytes() == whole


def test_a_run_from_before_a_setting_existed_resumes_by_its_migration(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, fail_at=5)
    saved = load_checkpoint(tmp_path / "state.safetensors", "toy state")
    del saved.settings["accumulate"]
    with monkeypatch.context() as earlier:
        earlier.setattr("course_lib.training.checkpoint.FORMAT_VERSION", 2)
        save_checkpoint(tmp_path / "state.safetensors", saved)
    monkeypatch.setattr("course_lib.migrations.checkpoints._MIGRATIONS", [])
    migrates("toy", before=3)(lambda old: old.settings.update(accumulate=1))
    with pytest.raises(CourseError, match="accumulate was 1"):
        train(tmp_path, replace(SETTINGS, accumulate=2), resume=True)
    assert len(train(tmp_path, resume=True)[1]) == 3


def test_a_nan_validation_score_is_not_saved(tmp_path):
    with pytest.raises(CourseError, match="validation score is not finite at step 4"):
        train(tmp_path, validate=lambda model: {"validation": float("nan")})
    assert not list(tmp_path.glob("*.safetensors"))


def test_tensorboard_gets_each_point_once_even_if_asked_for_on_resuming(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, fail_at=5)
    _, history = train(tmp_path, replace(SETTINGS, tensorboard=True), resume=True)
    points = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")
    assert [point.step for point in points] == [4, 8, 12]
    assert [point.value for point in points] == pytest.approx([row["loss"] for row in history])
