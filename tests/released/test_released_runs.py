"""A release's checkpoints compute what they did, and its stopped runs end as they would have."""

import importlib
import json

import pytest
from probes import PROBES, outputs
from releases import RELEASES, expected

from course_lib.training.script import run_recipe
from course_tools.cli.train import RECIPES


def cases(kind):
    return [(release, folder) for release in RELEASES for folder in expected(release)[kind]]


def test_the_latest_release_stored_every_kind_of_model():
    assert set(PROBES) <= set(expected(RELEASES[-1])["outputs"])


@pytest.mark.parametrize(("release", "folder"), cases("outputs"))
def test_a_checkpoint_computes_what_it_did(stored, release, folder):
    then = expected(release)["outputs"][folder]
    assert outputs(stored / folder / "model.safetensors") == pytest.approx(then, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(("release", "folder"), cases("endings"))
def test_a_stopped_run_ends_as_it_would_have_whatever_its_preset_now_says(stored, release, folder):
    name, log = folder.partition("-")[0], stored / f"{folder}-stopped/metrics.jsonl"
    recipe, before = importlib.import_module(RECIPES[name]), log.read_text().splitlines()
    run_recipe(name, recipe.PRESETS, recipe.train, log.parent, "laptop", None, True, [], False, None)
    *earlier, last = map(json.loads, log.read_text().splitlines())
    ending = expected(release)["endings"][folder]
    del ending["cpu_seconds"]
    if name == "solo":  # it trains alike, and is validated on other windows
        del ending["validation"], ending["validation_in_silence"]
    if name == "capstone":  # its clips are generated afresh, to the beats that today's tracker finds
        ending = {"samples": ending["samples"]}
    assert earlier == list(map(json.loads, before))
    assert {name: last[name] for name in ending} == pytest.approx(ending, rel=1e-2, abs=1e-4)
