"""MuJoCo Warp against MuJoCo. It compiles for a minute, so run it by name: pytest tests/environments/warp_physics.py"""

from dataclasses import replace

import numpy as np
import pytest

from course_systems.pfm_hr import studio, train_tracker
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.env import Simulator
from course_systems.pfm_hr.env.warp import WarpSimulator
from course_systems.pfm_hr.policy import load_policy, measure, play
from course_systems.pfm_hr.robot import Box


@pytest.mark.parametrize("boxes", [(), (Box((0, 0, 0), (1, 1, 0.2)),)])
def test_warp_steps_as_mujoco_does_with_the_same_solver(boxes):
    reference = Reference([replace(studio.squat(), boxes=boxes)])
    on_warp, plain = WarpSimulator().among(boxes), Simulator(boxes=boxes)
    plain.model = on_warp.model
    ours = theirs = reference.placed_at(np.arange(0, 40, 10))
    ours.qpos[:, 2] += 0.001  # for a foot that just touches, rounding would decide whether it does
    for step in range(6):
        targets = reference[np.arange(0, 40, 10) + step].joints
        ours, theirs = on_warp.step(ours, targets)[0], plain.step(theirs, targets)[0]
    print(f"largest difference: {np.abs(ours.qpos - theirs.qpos).max():.1e}")
    assert ours.qpos == pytest.approx(theirs.qpos, abs=1e-4)
    assert ours.limbs == pytest.approx(theirs.limbs, abs=1e-4)
    assert np.abs(ours.qpos - reference.placed_at(np.arange(0, 40, 10)).qpos).max() > 0.05


def test_a_robot_that_blows_up_is_reported_and_spares_the_others():
    state = Reference([studio.squat()]).placed_at(np.arange(4))
    state.qvel[1] = np.nan
    assert WarpSimulator().step(state, state.joints)[1].tolist() == [False, True, False, False]


def test_a_shipped_policy_walks_in_warp():
    episodes = play(load_policy("studio_walk"), Reference([studio.walk()], 3), 4, simulator=WarpSimulator())
    assert measure(episodes)["success"] == 1


def test_the_learner_trains_in_warp():
    history = train_tracker.train(replace(train_tracker.PRESETS["smoke"], physics="warp"))[1]
    assert history[-1]["samples"] == 128 and history[-1]["blow_ups"] == 0
