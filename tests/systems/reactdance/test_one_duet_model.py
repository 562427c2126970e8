"""What ships is the default, and a user's subclass or a resumed run changes nothing unasked."""

import shutil
from dataclasses import replace

import pytest
import torch

from course_lib.errors import CourseError
from course_lib.motion.couples import studio_couple
from course_lib.paths import asset
from course_lib.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from course_lib.training.run import Run
from course_lib.training.settings import as_json, overridden
from course_systems import reactdance
from course_systems.reactdance import train_diffusion, train_hfsq, train_solo
from course_systems.reactdance.additions.solo.model import SoloModel, style_embedding
from course_systems.reactdance.autoencoder.model import MotionAutoencoder, reconstruct
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes
from course_systems.reactdance.baselines.ungated import UngatedDenoiser
from course_systems.reactdance.conditions.music import beat_flags
from course_systems.reactdance.diffusion.denoiser import Denoiser
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.diffusion.sizes import DuetSizes
from course_systems.reactdance.quantisers.hfsq import HFSQ

MUSIC = beat_flags(torch.arange(0, 5, 0.5).numpy(), 150)
BUILDERS = {
    train_hfsq: MotionAutoencoder,
    train_diffusion: DuetModel,
    train_solo: lambda sizes: SoloModel(sizes, style_embedding({"salsa"}, sizes.leader_width)),
}


def unchanged(kind):
    return type(f"My{kind.__name__}", (kind,), {"__module__": __name__})


def with_weights_of(shipped, model):
    model.load_state_dict(shipped.state_dict())
    return model.eval()


def classes(model):
    return {type(module) for module in model.modules()}


@pytest.fixture(scope="module")
def couple():
    return studio_couple(200, seconds=5)


@pytest.mark.parametrize("weights", ["duet", "duet_first"])
def test_unchanged_subclasses_give_the_same_follower(couple, weights):
    path = asset(f"weights/{weights}.safetensors")
    stock = reactdance.load_duet(path)
    parts = reactdance.load_duet(path, unchanged(Denoiser), unchanged(MotionAutoencoder))
    whole = with_weights_of(stock, unchanged(DuetModel)(stock.sizes))
    assert type(parts.denoiser).__name__ == "MyDenoiser"
    wanted = reactdance.generate(stock, couple.leader, MUSIC, guidance=(1, 0.5))
    for model in (parts, whole):
        assert torch.equal(reactdance.generate(model, couple.leader, MUSIC, guidance=(1, 0.5)), wanted)


def test_an_unchanged_subclass_gives_the_same_solo():
    stock = reactdance.load_solo()
    mine = with_weights_of(stock, unchanged(SoloModel)(stock.sizes, stock.condition_encoder))
    assert torch.equal(*(reactdance.generate_solo(model, MUSIC, "house", steps=2) for model in (mine, stock)))


def test_unchanged_subclasses_rebuild_the_same_motion(couple):
    stock, mine = (
        reactdance.load_autoencoder(),
        reactdance.load_autoencoder(model=unchanged(MotionAutoencoder)),
    )
    sizes = stock.sizes
    for part in mine.parts.values():
        quantiser = unchanged(HFSQ)(sizes.latent, sizes.groups, sizes.stages, sizes.levels, sizes.masking)
        part.quantiser = with_weights_of(part.quantiser, quantiser)
    follower = reactdance.follower_in_frame(couple)[None]
    assert torch.equal(reconstruct(mine, follower)[0], reconstruct(stock, follower)[0])


def test_a_subclass_makes_its_change_to_the_baseline_whose_weights_it_is_given():
    class Doubled(Denoiser):
        def forward(self, *inputs):
            return 2 * super().forward(*inputs)

    stock, mine = (
        reactdance.load_first_duet(),
        reactdance.load_duet(asset("weights/duet_first.safetensors"), Doubled),
    )
    inputs = torch.randn(1, 6, 2, 96), torch.rand(1), torch.randn(1, 6, 96), torch.randn(1, 6, 54)
    assert type(stock.denoiser) is UngatedDenoiser
    assert torch.equal(mine.denoiser(*inputs), 2 * stock.denoiser(*inputs))


@pytest.mark.parametrize(
    ("recipe", "load"),
    [
        (train_hfsq, reactdance.load_autoencoder),
        (train_diffusion, reactdance.load_duet),
        (train_solo, reactdance.load_solo),
    ],
    ids=["hfsq", "duet", "solo"],
)
def test_the_defaults_are_what_ships_and_smoke_builds_the_same_classes(recipe, load):
    smoke, laptop, shipped = recipe.PRESETS["smoke"], recipe.PRESETS["laptop"], load()
    assert laptop == recipe.Settings() and laptop.model == shipped.sizes
    assert (
        classes(BUILDERS[recipe](smoke.model)) == classes(BUILDERS[recipe](laptop.model)) == classes(shipped)
    )
    assert not any("baselines" in kind.__module__ for kind in classes(shipped))


@pytest.mark.parametrize(
    ("recipe", "kind"), [(train_hfsq, "hfsq"), (train_diffusion, "duet"), (train_solo, "solo")]
)
def test_a_presets_settings_trained_the_shipped_weights(recipe, kind):
    then = load_checkpoint(asset(f"weights/{kind}.safetensors"), kind).settings
    speed = {name: then[name] for name in ("precision", "compile") if name in then}
    assert as_json(replace(recipe.Settings(), **speed)) == then


@pytest.mark.parametrize(
    "change", ["model.denoiser=plain", "model.autoencoder.quantiser=pq", "model.heads=0"]
)
def test_a_setting_outside_its_range_is_refused_by_name(change):
    with pytest.raises(CourseError, match=change.partition("=")[0].rpartition(".")[2]):
        overridden(train_diffusion.Settings(), [change])
    with pytest.raises(CourseError, match="leader_width=192"):
        DuetModel(DuetSizes(denoiser="ungated"))


def save_autoencoder(path, sizes):
    settings = as_json(train_hfsq.Settings(model=sizes))
    save_checkpoint(path, Checkpoint("hfsq", settings, MotionAutoencoder(sizes).state_dict()))


@pytest.mark.parametrize("recipe", [train_diffusion, train_solo], ids=["duet", "solo"])
def test_a_run_resumes_with_its_own_autoencoder(recipe, tmp_path, monkeypatch, studio_only):
    file, stopped, save = tmp_path / "hfsq.safetensors", tmp_path / "stopped", Run.save

    def save_and_copy_once(run, *state):
        save(run, *state)
        if not stopped.exists():
            shutil.copytree(run.folder, stopped, ignore=shutil.ignore_patterns(".*"))

    monkeypatch.setattr(Run, "save", save_and_copy_once)
    save_autoencoder(file, AutoencoderSizes(width=4, latent=16, groups=2))
    settings = replace(recipe.PRESETS["smoke"], hfsq=str(file), steps=2, validate_every=1)
    whole, log = recipe.train(settings, tmp_path / "whole")
    save_autoencoder(file, AutoencoderSizes(width=8, latent=8, groups=1))  # retrained since
    resumed, resumed_log = recipe.train(settings, stopped, resume=True)
    assert resumed_log[-1]["loss"] == log[-1]["loss"]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
