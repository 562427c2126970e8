from dataclasses import replace

import pytest
import torch

from course_lib.errors import CourseError
from course_lib.motion import salsa
from course_lib.motion.couples import salsa_couple, studio_couple
from course_lib.motion.rotations import turn_about_z
from course_lib.motion.skeleton import centred, rest_pose
from course_systems.reactdance.baselines.simple_followers import baseline_followers, facing_frame
from course_systems.reactdance.data.frame import to_world
from course_systems.reactdance.metrics.accuracy import mpjpe


@pytest.fixture(scope="module")
def couples():
    return [studio_couple(seed, seconds=10) for seed in range(3)]


def errors(couples):
    train, validation, test = couples
    made = baseline_followers([train], [validation], [test.leader])
    return {name: mpjpe(followers[0], test.follower) for name, followers in made.items()}


def test_a_pose_carried_by_the_leader_is_found_by_all_three(couples):
    pose = rest_pose() + torch.tensor([0.8, 0, 0.9])
    carried = [
        replace(c, follower=to_world(pose.expand_as(c.leader), facing_frame(c.leader))) for c in couples
    ]
    expected = {"mean pose": 0, "ridge regression": 0, "nearest neighbour": 0}
    assert errors(carried) == pytest.approx(expected, abs=0.01)


def test_ridge_regression_learns_to_copy_a_leader_five_frames_late(couples):
    late = errors([replace(c, follower=torch.cat([c.leader[[0] * 5], c.leader[:-5]])) for c in couples])
    assert late["ridge regression"] < late["mean pose"] / 4


def test_the_nearest_neighbour_replays_a_training_take(couples):
    assert errors([couples[0], couples[1], couples[0]])["nearest neighbour"] < 1


def test_followers_go_wherever_the_leader_is_put(couples):
    def moved(joints):
        return turn_about_z(joints, torch.tensor(2.0)) + torch.tensor([3.0, -1, 0])

    leader = couples[2].leader
    for here, there in baseline_followers(couples[:1], couples[1:2], [leader, moved(leader)]).values():
        assert mpjpe(moved(here), there) < 1


def test_an_empty_split_is_refused(couples):
    with pytest.raises(CourseError, match="validate on"):
        baseline_followers(couples, [], [])


def test_the_errors_on_the_salsa_test_takes(recordings):
    train, validation, test = (
        [salsa_couple(recordings, take) for take in salsa.TAKES[split]]
        for split in ("train", "validation", "test")
    )
    real = torch.cat([couple.follower for couple in test])
    made = baseline_followers(train, validation, [couple.leader for couple in test])
    expected = {"mean pose": (568, 120), "ridge regression": (371, 92), "nearest neighbour": (289, 96)}
    for name, followers in made.items():
        guess = torch.cat(followers)
        assert (mpjpe(guess, real), mpjpe(centred(guess), centred(real))) == pytest.approx(
            expected[name], abs=3
        )
