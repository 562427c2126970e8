"""What only a GPU can show. Run it by name where there is one: pytest tests/environments/on_cuda.py"""

import importlib
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from course_lib.motion.couples import studio_couple
from course_systems.capstone.demo import follower_for
from course_systems.capstone.inputs import input_of
from course_systems.reactdance.diffusion import load_duet
from course_tools.bench import presets
from course_tools.cli.train import RECIPES


def allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@pytest.mark.parametrize("precision", ["fp32", "auto"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_trains_on_the_gpu_and_resumes(recipe, precision, tmp_path, monkeypatch, studio_only):
    monkeypatch.setenv("COURSE_DEVICE", "cuda")
    module, before = importlib.import_module(RECIPES[recipe]), allocations()
    settings = replace(module.PRESETS["smoke"], precision=precision)
    module.train(settings, tmp_path / "run")
    assert allocations() > before + 100
    weights = load_file(tmp_path / "run/model.safetensors")
    module.train(settings, tmp_path / "run", True)
    torch.testing.assert_close(load_file(tmp_path / "run/model.safetensors"), weights)


@pytest.mark.parametrize("recipe", presets.SMALL)
def test_each_paper_preset_takes_steps_on_the_gpu(recipe, studio_only):
    assert presets.measure_preset(recipe, RECIPES[recipe])["device"] == torch.cuda.get_device_name()


def test_a_follower_is_the_same_on_the_gpu_and_the_cpu():
    act = input_of(studio_couple(1, seconds=8))
    on_gpu, on_cpu = (follower_for(load_duet().to(device), act, 0).cpu() for device in ("cuda", "cpu"))
    assert (on_gpu - on_cpu).norm(dim=-1).mean() < 0.02  # metres
