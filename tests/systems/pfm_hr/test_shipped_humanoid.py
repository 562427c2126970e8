"""The shipped weights, against the bar that they were released on."""

import mujoco
import numpy as np
import pytest
import torch

from course_systems.pfm_hr import data, pgs, robot, studio
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.data.skills import ACROBATICS, RECORDED_SKILLS, SKILLS, skill_of
from course_systems.pfm_hr.plots import robot_actor
from course_systems.pfm_hr.plots.robot import draw_frames
from course_systems.pfm_hr.policy import load_policy, measure, play, shipped_policies
from course_systems.pfm_hr.prior import load_prior
from course_systems.pfm_hr.transfer import UnseenBody


@pytest.mark.parametrize("name", [name for name in shipped_policies() if skill_of(name) in SKILLS])
def test_a_shipped_policy_meets_the_bar(name, request):
    skill = skill_of(name)
    if skill in RECORDED_SKILLS:
        request.getfixturevalue("g1_folder")
    if skill in ACROBATICS:
        request.getfixturevalue("acrobatics")
    clip = data.skill_clip(skill)
    scores = measure(play(load_policy(name), Reference([clip]), 32))
    assert scores["success"] >= 0.9 and scores["seconds"] > 0.9 * (
        10 if clip.cyclic else min(clip.seconds, 10)
    )
    assert scores["foot_sink_m"] < 0.02 and scores["joint_error_rad"] < 0.15


@pytest.mark.parametrize("skill", ["backflip", "sideflip", "cartwheel", "speed_vault", "double_kong"])
def test_a_randomised_leap_survives_the_unseen_body(skill, g1_folder, acrobatics, g1_body):
    reference = Reference([data.skill_clip(skill)])
    episodes = play(load_policy(f"{skill}_robust"), reference, 16, simulator=UnseenBody())
    assert measure(episodes)["success"] > 0.5  # which leaves room for another processor's rounding


@pytest.mark.parametrize("name", ["general_small", "general_pgs"])
def test_a_small_general_policy_stays_up_on_clips_that_it_never_saw(name, g1_folder):
    reference = Reference(data.corpus_clips("test"))
    with_policy, without = (measure(play(policy, reference, 14)) for policy in (load_policy(name), None))
    assert with_policy["seconds"] > 6 and without["seconds"] < 2


def test_the_general_policy_outlasts_the_small_one_and_keeps_its_place(g1_folder):
    reference = Reference(data.corpus_clips("test"), 20)
    large, small = (measure(play(load_policy(name), reference, 21)) for name in ("general", "general_small"))
    assert (
        large["seconds"] > max(small["seconds"], 17) and large["root_error_m"] < 0.6 * small["root_error_m"]
    )


def test_every_skill_has_a_policy():
    assert set(SKILLS) <= set(shipped_policies())


def test_pgs_tells_held_out_recordings_from_jitter(g1_folder):
    torch.manual_seed(0)
    prior, motions = load_prior(), [pgs.control_poses(clip) for clip in data.corpus_clips("test")]
    real = torch.cat([pgs.score_motion(prior, poses) for poses in motions])
    noisy = torch.cat(
        [pgs.score_motion(prior, pgs.jittered(poses, torch.randn_like(poses))) for poses in motions]
    )
    assert real.median() > 1.4 * noisy.median()


def test_a_squatting_robot_is_drawn_lower_than_a_standing_one():
    qpos = studio.squat().qpos[[0, 36]]
    dark = [np.flatnonzero((np.asarray(frame)[..., 0] < 120).any(axis=1)) for frame in draw_frames(qpos)]
    assert dark[1][0] > dark[0][0] + 20 and abs(dark[1][-1] - dark[0][-1]) < 5


def test_the_stage_puts_the_robots_links_where_mujoco_does():
    qpos = studio.dance(0).qpos[::20]
    data = mujoco.MjData(robot.model())
    for pose, drawn in zip(qpos, robot_actor(qpos).posed[0], strict=True):
        data.qpos[:] = pose
        mujoco.mj_kinematics(robot.model(), data)
        np.testing.assert_allclose(drawn, data.xpos[1:], atol=1e-4)
