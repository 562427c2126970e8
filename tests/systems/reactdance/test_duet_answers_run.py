"""A student's answers to chapters 4 to 9 run inside the shipped system, or else in a named baseline."""

from collections import Counter
from dataclasses import replace

import pytest
import torch

from course_lib.classroom.registry import chapter_checks
from course_lib.exercise import EXERCISES
from course_lib.motion.couples import studio_couple
from course_systems import reactdance
from course_systems.reactdance import train_diffusion, train_hfsq
from course_systems.reactdance.baselines.vq import VQ
from course_systems.reactdance.data.synthetic_music import step_beats
from course_systems.reactdance.quantisers.fsq import FSQ
from course_systems.reactdance.report.scores import score_dances

CHAPTERS = ("04_fsq", "05_hfsq", "06_latent_diffusion", "07_blc", "08_ldcfg", "09_judging_dance")


def one_fsq_layer():
    FSQ(8, (8, 5))(torch.randn(3, 8))


def learned_codebook():
    VQ(8, 16, 1.0)(torch.randn(3, 8))


def shared_projection():
    reactdance.load_first_duet().encode(torch.randn(1, 8, 22, 3))


# The shipped model never numbers its codes, and gives each stage its own projection.
ONLY_IN_A_BASELINE = {
    "nearest_code": learned_codebook,
    "fsq_forward": one_fsq_layer,
    "codes_to_indices": one_fsq_layer,
    "residual_cascade": shared_projection,
}
ONLY_IN_ITS_CHAPTER = {"indices_to_codes"}  # a stretch: it undoes `codes_to_indices`


@pytest.fixture
def calls(monkeypatch):
    """How often each exercise's answer has run. Every answer is the reference, counted."""
    counts = Counter()

    def answer(name):
        def counted(*args, **kwargs):
            counts[name] += 1
            return EXERCISES[name].reference(*args, **kwargs)

        return counted

    for chapter in CHAPTERS:
        for name in chapter_checks(chapter):
            monkeypatch.setattr(EXERCISES[name], "answer", answer(name))
    return counts


def test_every_other_answer_runs_in_the_shipped_system(calls, studio_only):
    for recipe in (train_hfsq, train_diffusion):
        recipe.train(replace(recipe.PRESETS["smoke"], steps=1))
    couple = studio_couple(200, seconds=16)
    follower = reactdance.generate(reactdance.load_duet(), couple.leader, guidance=(1, 1), steps=2)
    score_dances([couple], [follower], [step_beats(couple.leader)])
    exercises = {name for chapter in CHAPTERS for name in chapter_checks(chapter)}
    assert exercises - set(calls) == set(ONLY_IN_A_BASELINE) | ONLY_IN_ITS_CHAPTER


@pytest.mark.parametrize("name", ONLY_IN_A_BASELINE)
def test_a_baselines_answer_runs_in_that_baseline(calls, name):
    ONLY_IN_A_BASELINE[name]()
    assert calls[name]


def test_the_shipped_weights_dance_on_the_students_transformer_and_mask(calls):
    reactdance.generate(reactdance.load_duet(), studio_couple(200, seconds=2).leader, steps=1)
    assert {"denoiser_predict", "gated_guess", "periodic_causal_mask", "denoise_blocks"} <= set(calls)
