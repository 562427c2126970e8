from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from course_systems.pfm_hr import g1, robot, studio
from course_systems.pfm_hr.clips import Reference, at_control_rate
from course_systems.pfm_hr.env import (
    OBSERVATION_SIZE,
    Simulator,
    TrackingEnvironment,
    observe,
    pd_targets,
    tracking_reward,
)
from course_systems.pfm_hr.env.control import ABSOLUTE_SCALE, ACTION_BOUND
from course_systems.pfm_hr.policy import Episode, measure, play


def turned(clip, angle):
    turn, qpos = Rotation.from_rotvec([0, 0, angle]), clip.qpos.copy()
    qpos[:, :3] = turn.apply(qpos[:, :3]) + [3, -2, 0]
    qpos[:, 3:7] = (turn * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)).as_quat(scalar_first=True)
    return replace(clip, qpos=qpos)


def test_the_error_just_after_a_reset_is_nil(walk_reference):
    environment = TrackingEnvironment(walk_reference, 32)
    assert tracking_reward(environment.state, walk_reference[environment.frames]).min() > 0.999
    assert robot.clearance(environment.state.qpos).min() > -1e-9
    assert environment.observation.shape == (32, OBSERVATION_SIZE) and len(set(environment.frames)) > 10


def test_reference_velocities_are_in_mujocos_convention():
    states = Reference([turned(studio.squat(), 2.0)], 1).states
    wanted = np.empty(35)
    mujoco.mj_differentiatePos(robot.model(), wanted, 2 / 30, states.qpos[17], states.qpos[19])
    assert np.allclose(states.qvel[18], wanted, atol=1e-6) and abs(wanted[4]) > 0.1


def test_a_floating_clip_is_brought_to_the_floor_and_within_limits():
    clip = studio.walk()
    clip.qpos[:, 2] += 0.05
    clip.qpos[:, -1] = 3
    states = Reference([clip], 1).states
    assert np.abs(robot.clearance(states.qpos)).max() < 0.002 and states.joints[:, -1].max() == g1.UPPER[-1]


def test_observations_do_not_depend_on_place_or_heading():
    seen = []
    for clip in (studio.dance(), turned(studio.dance(), 1.0)):
        reference, frames = Reference([clip], 1), np.arange(0, 100, 10)
        seen.append(observe(reference[frames + 3], reference, frames))
    assert np.allclose(*seen, atol=1e-5)


def test_threads_and_plain_mj_step_give_the_same_physics(walk_reference):
    state = walk_reference.placed_at(np.arange(8))
    one, two = (Simulator(threads=threads).step(state, state.joints)[0] for threads in (1, 2))
    assert np.array_equal(one.qpos, two.qpos)
    data = mujoco.MjData(robot.model())
    data.qpos, data.qvel, data.ctrl = state.qpos[3], state.qvel[3], state.joints[3]
    mujoco.mj_step(robot.model(), data, nstep=4)
    assert np.allclose(one.qpos[3], data.qpos) and data.time == pytest.approx(1 / 30)


def test_a_time_limit_is_not_a_fall_and_no_step_spans_a_reset():
    reference = Reference([studio.squat()], episode_seconds=0.1)
    environment = TrackingEnvironment(reference, 6)
    steps = [environment.step(np.zeros((6, 29))) for _ in range(4)]
    assert [step.ended.all() for step in steps] == [False, False, True, False]
    assert not any(step.failed.any() for step in steps)
    assert np.array_equal(steps[3].previous_joints, reference[steps[3].frames - 1].joints)
    assert np.array_equal(steps[2].observation, observe(steps[2].state, reference, steps[2].frames))


def test_episodes_never_run_from_one_clip_into_the_next():
    clips = [at_control_rate(studio.squat(), 0.2), at_control_rate(studio.dance(), 0.3)]
    reference = Reference(clips)
    environment, visited = TrackingEnvironment(reference, 8), set()
    for _ in range(25):
        frames = environment.step(np.zeros((8, 29))).frames
        assert (frames <= reference.last_frame[frames]).all()
        visited |= set(reference.clip_of[frames])
    assert visited == {0, 1}


@pytest.mark.parametrize("speed", [1e4, 1e12, np.nan])
def test_a_robot_that_blows_up_is_reset_and_counted(walk_reference, tmp_path, monkeypatch, speed):
    monkeypatch.chdir(tmp_path)
    environment = TrackingEnvironment(walk_reference, 3)
    environment.state.qvel[1] = speed
    step = environment.step(np.zeros((3, 29)))
    assert step.failed.tolist() == [False, True, False] and environment.blow_ups == 1
    assert np.isfinite(step.observation).all() and np.isfinite(step.state.qvel).all()
    assert not environment.step(np.zeros((3, 29))).failed.any() and not list(tmp_path.iterdir())


def test_absolute_actions_ignore_the_reference_and_span_every_joint(walk_reference):
    goal, actions = walk_reference[np.array([0, 9])], np.ones((2, 29))
    assert np.array_equal(*pd_targets(actions, goal, "absolute"))
    assert not np.array_equal(*pd_targets(actions, goal, "residual"))
    assert (np.maximum(g1.UPPER, -g1.LOWER) < ACTION_BOUND * ABSOLUTE_SCALE).all()


def test_pd_control_alone_falls():
    assert measure(play(None, Reference([studio.walk()]), 4))["success"] == 0


def test_measures_on_known_motion():
    target = robot.stand(np.zeros((31, 29)))
    moved, bent = target.copy(), target.copy()
    moved[:, :3] += [0.04, 0, -0.03]
    bent[:, -1] += 0.29  # the last wrist joint moves no body's origin
    wanted = {"success": 0, "seconds": 1, "root_error_m": 0.05, "foot_sink_m": 0.03}
    scores = measure([Episode(moved, target, True)])
    assert scores == pytest.approx(dict.fromkeys(scores, 0) | wanted, abs=1e-9)
    assert measure([Episode(bent, target, False)])["joint_error_rad"] == pytest.approx(0.01)
