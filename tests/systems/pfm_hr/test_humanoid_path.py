"""There is one path through the system: at every size, for any subclass, and on the students' answers."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from course_lib.classroom.registry import chapter_checks
from course_lib.exercise import EXERCISES
from course_lib.motion.couples import studio_couple
from course_systems.capstone import train_capstone
from course_systems.capstone.timing import lag_seconds
from course_systems.pfm_hr import ablation, experiments, train_distance, train_prior, train_tracker
from course_systems.pfm_hr.baselines.pdf_hr import DistanceField, load_distance_field
from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.experiments.tracking import latency_scores
from course_systems.pfm_hr.pgs.score import control_poses, score_motion
from course_systems.pfm_hr.policy.loading import load_policy
from course_systems.pfm_hr.policy.network import Policy
from course_systems.pfm_hr.policy.rollout import dance_through, play
from course_systems.pfm_hr.ppo import Learner
from course_systems.pfm_hr.prior.network import PosePrior, PriorSizes, load_prior
from course_systems.pfm_hr.retarget.solver import retarget_dancer
from course_systems.pfm_hr.rewards.guides import Guide, make_modulator

pytestmark = pytest.mark.usefixtures("studio_only")
SMOKE = train_tracker.PRESETS["smoke"]


def same_but_for_its_name(stock):
    return type("Mine", (stock,), {})


def test_a_subclass_of_the_prior_that_changes_nothing_scores_and_samples_the_same():
    poses, noise = control_poses(studio.dance()), torch.randn(4, 29)
    stock, mine = load_prior(), load_prior(model=same_but_for_its_name(PosePrior))
    assert torch.equal(score_motion(stock, poses), score_motion(mine, poses))
    assert torch.equal(stock.sample(noise), mine.sample(noise))


def test_a_subclass_of_the_distance_field_that_changes_nothing_gives_the_same_distances():
    poses, mine = (
        control_poses(studio.dance()),
        load_distance_field(model=same_but_for_its_name(DistanceField)),
    )
    assert torch.equal(load_distance_field()(poses), mine(poses))


def test_a_subclass_of_the_policy_that_changes_nothing_plays_and_learns_the_same(walk_reference):
    mine = same_but_for_its_name(Policy)
    played = [play(load_policy("studio_walk", kind), walk_reference, 1)[0].qpos for kind in (Policy, mine)]
    assert np.array_equal(*played)
    settings = replace(
        SMOKE, start_from="studio_walk", widen=True, hidden=(260, 130), samples=256, patience=0
    )
    stock, own = (train_tracker.train(settings, model=kind)[0] for kind in (Policy, mine))
    assert type(own) is mine
    torch.testing.assert_close(own.state_dict(), stock.state_dict(), rtol=0, atol=0)


def classes_in(model):
    return {type(part) for part in model.modules()}


@pytest.mark.parametrize("recipe", [train_tracker, train_capstone])
def test_a_trackers_smoke_builds_the_classes_of_its_laptop(recipe, walk_reference):
    def built(settings):
        parent = train_tracker.parent_policy(settings, None, None)
        learner = Learner(walk_reference, settings, make_modulator(settings.guide, walk_reference), parent)
        parts = [*vars(learner.environment).values(), learner.modulator, learner.average]
        return classes_in(learner), list(map(type, parts)), learner.reward, learner.head_start

    assert built(recipe.PRESETS["smoke"]) == built(recipe.PRESETS["laptop"])


def test_the_smoke_prior_and_distance_field_have_the_classes_that_ship():
    prior, _ = train_prior.train(train_prior.PRESETS["smoke"])
    field, _ = train_distance.train(train_distance.PRESETS["smoke"])
    assert (
        classes_in(prior) == classes_in(load_prior()) and prior.sizes.predicts == load_prior().sizes.predicts
    )
    assert classes_in(field) == classes_in(load_distance_field())
    assert load_prior().sizes == train_prior.PRESETS["laptop"].model == PriorSizes()


def study_of(method):
    protocol = replace(ablation.PRESETS["smoke"], seeds=(1,), methods=(method,))
    shipped = {"prior": train_prior.PRESETS["laptop"], "distance": train_distance.PRESETS["laptop"]}
    return lambda out: ablation.run_study(replace(protocol, **shipped), out)


def dance_a_followers_part(out):
    clip = retarget_dancer(studio_couple(3, 1).follower)
    return lag_seconds(dance_through(load_policy("general"), clip))


# What runs, and the core exercises that it must call.
SHIPPED = {
    "training the prior": (
        lambda out: train_prior.train(train_prior.PRESETS["smoke"]),
        "flow_matching_loss prior_block_forward",
    ),
    "training a tracker": (
        lambda out: train_tracker.train(SMOKE),
        "tracking_reward clipped_surrogate ppo_loss",
    ),
    "training PFM-HR": (
        lambda out: train_tracker.train(replace(SMOKE, reward="add", guide=Guide("pgs"))),
        "prior_block_forward jacobian_times pose_geometry_score discriminator_loss add_reward reward_factor "
        "modulated_reward",
    ),
    "training a robust policy": (
        lambda out: train_tracker.train(replace(SMOKE, randomise=True)),
        "random_body random_pushes",
    ),
    "evaluating under a delay": (
        lambda out: latency_scores(load_policy("studio_dance_robust"), studio.dance(), 0.2),
        "control_loop",
    ),
    "the demo's robot": (dance_a_followers_part, "hinge_jacobian solve_angles best_delay"),
}
BASELINES = {
    "one Gaussian": (lambda out: experiments.prior_scores(load_prior(), [studio.dance()]), "gaussian_gain"),
    "a fixed discriminator": (study_of("add_fixed"), "train_discriminator"),
    "FM-Recon": (study_of("fm_recon"), "denoising_error"),
    "PDF-HR": (study_of("pdf_hr"), "distance_bonus"),
}
USES = SHIPPED | BASELINES
CHAPTERS = [
    "10_flow_matching",
    "11_pgs",
    "12_tracking",
    "13_add",
    "14_reward_modulation",
    "14b_robustness",
    "20_capstone",
]


def test_every_core_exercise_is_in_the_shipped_system_or_in_a_named_baseline():
    checks = {name: check for chapter in CHAPTERS for name, check in chapter_checks(chapter).items()}
    core = {name for name, check in checks.items() if check.level == "core"}
    assert core == {name for _, names in USES.values() for name in names.split()}


@pytest.mark.parametrize("use", USES)
def test_a_students_answers_are_called(use, tmp_path, monkeypatch):
    run, names = USES[use]
    calls = Counter()

    def counted(name):
        def answer(*arguments, **named):
            calls[name] += 1
            return EXERCISES[name].reference(*arguments, **named)

        return answer

    for name in names.split():
        monkeypatch.setattr(EXERCISES[name], "answer", counted(name))
    run(tmp_path)
    assert set(calls) == set(names.split())


def test_a_students_pgs_drives_the_robot(monkeypatch):
    def weights():
        return train_tracker.train(replace(SMOKE, guide=Guide("pgs")))[0].actor[0].weight

    def slowness(denoiser, before, after, t):
        return -(after - before).norm(dim=-1)

    ours = weights()
    monkeypatch.setattr(EXERCISES["pose_geometry_score"], "answer", slowness)
    assert not torch.equal(weights(), ours)
