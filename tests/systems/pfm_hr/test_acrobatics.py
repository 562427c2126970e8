"""Boxes, flips, joints that run out of range, and practice where the robot fails."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from course_lib.errors import CourseError
from course_lib.exercise import EXERCISES
from course_systems.pfm_hr import g1, robot, studio, train_tracker
from course_systems.pfm_hr.ablation import leaps
from course_systems.pfm_hr.additions.lenient_reward import lenient_reward
from course_systems.pfm_hr.additions.starts import AdaptiveSampler, start_sampler
from course_systems.pfm_hr.clips import Clip, Reference, reference_joints
from course_systems.pfm_hr.data import skill_clip
from course_systems.pfm_hr.env import Simulator, TrackingEnvironment, tracking_reward
from course_systems.pfm_hr.env.randomisation import Randomisation
from course_systems.pfm_hr.experiments.tracking import flip_scores
from course_systems.pfm_hr.policy import load_policy, measure, play
from course_systems.pfm_hr.ppo import Learner, LearnerSettings, log_prob
from course_systems.pfm_hr.ppo.settings import PPOSettings
from course_systems.pfm_hr.retarget.acrobatics import with_flight, within_limits
from course_systems.pfm_hr.rewards import Guide, make_modulator
from course_systems.pfm_hr.robot import Box

WALL = Box((1.0, 0, 0.5), (0.2, 4, 1))


def standing(frames):
    return robot.stand(np.zeros((frames, 29)))


def test_a_box_stops_a_walker_whichever_simulator_is_given():
    walled = Reference([replace(studio.walk(), cyclic=False, boxes=(WALL,))], 4)
    clip = Clip("walk", Reference([studio.walk()], 5).states.qpos[:150], 30)
    for boxes, success in (((), 1), ((WALL,), 0)):
        episodes = play(
            load_policy("studio_walk"), Reference([replace(clip, boxes=boxes)]), 2, simulator=Simulator()
        )
        assert measure(episodes)["success"] == success
    assert TrackingEnvironment(walled, 1, simulator=Simulator()).simulator.boxes == (WALL,)
    with pytest.raises(CourseError, match="boxes are not those"):
        Reference([clip, walled.clips[0]])


def test_a_reset_lifts_the_robot_out_of_a_box():
    step = Box((0, 0, 0), (1, 1, 0.2))
    assert robot.lift_out(standing(1), (step,)) == pytest.approx(0.1, abs=0.015)


def test_what_a_waist_cannot_bend_goes_to_its_neighbours_and_the_hands_stay():
    qpos = standing(2)
    qpos[:, 7 + g1.JOINTS.index("waist_pitch")] = 1.5
    cut = np.concatenate([qpos[:, :7], qpos[:, 7:].clip(g1.LOWER, g1.UPPER)], axis=1)
    mended = within_limits(Clip("bow", qpos, 30)).qpos

    def miss(poses):
        return np.linalg.norm(
            (robot.body_positions(poses) - robot.body_positions(qpos))[:, g1.KEY_BODIES], axis=-1
        )

    assert ((mended[:, 7:] >= g1.LOWER) & (mended[:, 7:] <= g1.UPPER)).all()
    assert miss(mended).max() < 0.02 and miss(cut).max() > 0.15


def test_a_leap_is_made_to_obey_gravity_and_feet_to_stay_put():
    qpos = standing(40)
    qpos[:, 0], qpos[:, 2] = np.arange(40) / 100, qpos[:, 2] + 0.03  # it skates, and floats
    qpos[12:28, 2] += 0.5
    leap = with_flight(Clip("hop", qpos, 30)).qpos
    assert np.diff(robot.centre_of_mass(leap)[16:24, 2], 2) * 30**2 == pytest.approx(-9.81, abs=0.01)
    assert np.abs(robot.clearance(leap[:6])).max() < 1e-6 and np.ptp(leap[:6, 0]) < 1e-6


@pytest.mark.parametrize(("name", "air"), [("backflip", 0.3), ("sideflip", 0.25)])
def test_a_shipped_flip_turns_a_circle_and_lands_on_its_feet(name, air, acrobatics):
    clip = skill_clip(name)
    assert Rotation.from_quat(clip.qpos[:, 3:7], scalar_first=True).as_matrix()[:, 2, 2].min() < -0.7
    scores = flip_scores(play(load_policy(name), Reference([clip]), 8))
    assert scores["turn_degrees"] > 345 and scores["air_seconds"] > air and scores["final_uprightness"] > 0.9
    assert scores["on_feet_alone"]


@pytest.mark.parametrize("share", [0.0, 0.7])
def test_episodes_start_shortly_before_failures(share):
    reference = Reference([Clip("stand", standing(301), 30)])
    sampler = AdaptiveSampler(reference, share)
    sampler.count_failures(np.array([200]), np.array([True]))
    environment = TrackingEnvironment(reference, 400, sampler=sampler)
    assert np.mean((environment.frames >= 170) & (environment.frames <= 195)) == pytest.approx(
        share + (1 - share) * 26 / 300, abs=0.07
    )


@pytest.mark.parametrize("randomisation", [None, Randomisation()])
@pytest.mark.parametrize("share", [0.0, 1.0])
def test_a_robot_that_retries_goes_back_to_where_it_was(randomisation, share):
    reference = Reference([Clip("stand", standing(301), 30)])
    environment = TrackingEnvironment(
        reference, 8, sampler=start_sampler(reference, 8, 0, share), randomisation=randomisation
    )
    paths, retried = [{} for _ in range(8)], 0
    for _ in range(150):
        for path, frame, pose in zip(paths, environment.frames, environment.state.qpos.copy(), strict=True):
            path[frame] = pose
        starts = environment.starts.copy()
        step = environment.step(np.full((8, 29), 0.3))
        for n in np.flatnonzero(environment.frames != environment.starts):
            if step.ended[n]:
                frame, retried = environment.frames[n], retried + 1
                assert step.failed[n] and environment.starts[n] == starts[n]
                assert 10 <= step.frames[n] - frame <= 40
                assert np.array_equal(environment.state.qpos[n], paths[n][frame])
    assert (retried > 5) if share else (retried == 0)


def test_the_learning_rate_rises_after_the_critics_head_start_and_then_falls(walk_reference):
    settings = LearnerSettings(robots=1, steps=1, learning_rate=1.0, warm_up=3, decay=900)
    learner, rates = Learner(walk_reference, settings, policy=load_policy("studio_walk")), []
    for learner.iterations in (0, 5, 6, 100, 5000):
        rates.append(learner.learning_rate)
    assert rates == pytest.approx([1, 0.995 / 4, 0.994 / 2, 0.9, 0.1])


def test_a_run_with_hard_starts_retries_and_randomisation_resumes_exactly(tmp_path):
    settings = replace(train_tracker.PRESETS["smoke"], hard_starts=0.5, randomise=True, steps=16, samples=384)
    settings = replace(settings, retries=0.9, warm_up=2, decay=384, patience=0)
    calls = []

    def reward(state, target):
        calls.append(1)
        if len(calls) == 11:  # the fifth iteration of the second run
            raise KeyboardInterrupt
        return -np.abs(state.joints - target.joints).mean(axis=1)

    whole = train_tracker.train(settings, tmp_path / "whole", reward=reward)[1]
    with pytest.raises(KeyboardInterrupt):
        train_tracker.train(settings, tmp_path / "broken", reward=reward)
    resumed = train_tracker.train(settings, tmp_path / "broken", resume=True, reward=reward)[1]
    assert [row | {"cpu_seconds": 0} for row in resumed] == [row | {"cpu_seconds": 0} for row in whole]


def test_a_clip_that_holds_still_does_not_switch_pgs_off():
    moving = studio.squat().qpos
    held = Reference([Clip("held", np.pad(moving, ((0, 30), (0, 0)), mode="edge"), 30)])
    calibration = make_modulator(Guide("pgs"), held).calibrations[0]
    assert len(calibration) == len(moving) - 1 and calibration.min() > 0.01

    statue = Reference([Clip("statue", standing(30), 30)])
    joints = reference_joints(statue)[:3]
    rewards = make_modulator(Guide("pgs"), statue)(joints[:, 0] + 1, joints, joints + 0.1, [0, 1, 2])
    assert rewards.tolist() == [1, 1, 1]


def test_a_guide_that_changes_no_reward_is_reported(capsys):
    for scorer, warned in ((lambda a, b: 0 * a[:, 0], True), (lambda a, b: -(a - b).norm(dim=1), False)):
        train_tracker.train(train_tracker.PRESETS["smoke"], scorer=scorer)
        assert ("changed no reward" in capsys.readouterr().err) == warned


def test_the_lenient_reward_calls_back_a_robot_that_deepmimics_has_given_up_on(walk_reference):
    target, state = (walk_reference[np.zeros(3, dtype=int)] for _ in range(2))
    state.qpos[:, 1] += [0, 0.8, 0.9]
    lenient, plain = lenient_reward(state, target), tracking_reward(state, target)
    assert lenient[0] == pytest.approx(1, abs=1e-3)
    assert lenient[1] - lenient[2] > 0.03 and 0 < plain[1] - plain[2] < 0.01


def test_the_noise_that_reaches_the_robots_fades_and_ppo_still_sees_its_own_actions(
    walk_reference, monkeypatch
):
    settings = LearnerSettings(
        robots=32, steps=4, ppo=PPOSettings(epochs=1), decay=1280, last_noise=0.2, learning_rate=1e-12
    )
    learner = Learner(walk_reference, settings, policy=load_policy("studio_walk"))
    sent, step, ratios = [], learner.environment.step, []

    def spy(actions):
        sent.append(actions - learner.policy.act(learner.environment.observation))
        return step(actions)

    def loss(actor, critic, batch, clip):
        ratios.append((log_prob(batch.actions, actor(batch.observations)) - batch.log_probs).abs().max())
        return critic(batch.observations).mean()

    learner.environment.step = spy
    monkeypatch.setattr(EXERCISES["ppo_loss"], "answer", loss)
    for learner.iterations, spread in ((0, 1), (5, 0.6), (50, 0.2)):
        sent.clear()
        learner.iterate()
        assert np.std(sent) == pytest.approx(spread, rel=0.05) and ratios[-1] < 0.01


def test_a_run_goes_on_whatever_has_become_of_its_parent(tmp_path):
    smoke = replace(train_tracker.PRESETS["smoke"], patience=0)
    train_tracker.train(smoke, tmp_path / "parent")
    settings = replace(smoke, start_from=str(tmp_path / "parent/model.safetensors"), hidden=(3,))
    history = train_tracker.train(settings, tmp_path / "child")[1]
    shutil.rmtree(tmp_path / "parent")
    train_tracker.train(replace(smoke, hidden=(8, 8)), tmp_path / "parent")
    policy, resumed = train_tracker.train(settings, tmp_path / "child", resume=True)
    assert resumed == history and policy.hidden == smoke.hidden


def test_the_timing_of_skills_keeps_every_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(leaps, "GOAL", 2)  # which nothing can reach
    runs = leaps.ablate_tracker(tmp_path, "smoke")["runs"]["smoke"]
    assert [(run["cpu_seconds_to_80"], run["lowest_after"]) for run in runs.values()] == [(None, None)] * 3
    monkeypatch.setattr(leaps, "GOAL", 0)
    for run in leaps.ablate_tracker(tmp_path, "smoke")["runs"]["smoke"].values():
        assert run["cpu_seconds_to_80"] == run["curve"]["cpu_seconds"][0]
        assert run["lowest_after"] == min(run["curve"]["success"])


@pytest.mark.parametrize(
    ("successes", "figures"),
    [([0, 0.9, 0.5, 0.8, 1], (10, 30, 0.5)), ([0, 0.9, 1], (10, 10, 0.9)), ([0.9, 0.7], (0, None, 0.7))],
)
def test_a_skill_stays_learned_from_its_last_dip(tmp_path, monkeypatch, successes, figures):
    history = [{"samples": i, "cpu_seconds": 10 * i, "success": rate} for i, rate in enumerate(successes)]
    monkeypatch.setattr(train_tracker, "train", lambda *_, **__: (None, history))
    run = leaps.ablate_tracker(tmp_path, "smoke")["runs"]["smoke"]["seed 0"]
    assert (run["cpu_seconds_to_80"], run["cpu_seconds_to_stay"], run["lowest_after"]) == figures
