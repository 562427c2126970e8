import numpy as np
import pytest
import torch

from course_lib.errors import CourseError
from course_lib.motion.couples import studio_couple
from course_systems.reactdance.report.scores import real_fids, real_floor, score_dances

BEATS = np.arange(0, 20, 0.35)
ERRORS = {"mpjpe_world", "mpjpe_centred", "mpjve"}
FIDS = {"fid_k", "fid_g", "fid_cd"}
HANDS = {"hand_precision", "hand_recall", "hand_f1"}
OWN = {"diversity", "pfc", "bed", "bas", "ipr_proxy", "jerk"}


@pytest.fixture(scope="module")
def couple():
    return studio_couple(0, seconds=20)


@pytest.fixture(scope="module")
def perfect(couple):
    return score_dances([couple], [couple.follower], [BEATS])


def test_the_real_follower_is_at_no_distance_from_herself(perfect):
    assert set(perfect) == ERRORS | FIDS | HANDS | OWN and all(perfect[key] == 1 for key in HANDS)
    assert all(type(value) is float for value in perfect.values())
    assert [perfect[key] for key in ERRORS | FIDS] == pytest.approx([0] * 6, abs=1e-3)


def test_only_the_world_error_and_the_scores_of_the_pair_see_a_follower_across_the_room(couple, perfect):
    scores = score_dances([couple], [couple.follower + torch.tensor([3.0, 0, 0])], [BEATS])
    assert scores["mpjpe_world"] == pytest.approx(3000) and scores["fid_cd"] > 100
    assert all(scores[key] == 0 for key in HANDS)
    for key in set(scores) - {"mpjpe_world", "fid_cd", "ipr_proxy"} - HANDS:
        assert scores[key] == pytest.approx(perfect[key], abs=0.02), key


def test_a_statue_gets_finite_scores(couple):
    scores = score_dances([couple], [couple.follower[:1].expand_as(couple.follower)], [np.empty(0)])
    assert [scores[key] for key in ("pfc", "bed", "bas", "jerk", "diversity")] == [0] * 5
    assert 10 < scores["fid_k"] < np.inf


def test_takes_count_by_their_length(couple):
    short = couple.excerpt(0, 200)
    followers = [couple.follower, short.follower + torch.tensor([0.1, 0, 0])]
    assert score_dances([couple, short], followers, [BEATS] * 2)["mpjpe_world"] == pytest.approx(25, abs=0.01)


def test_music_that_outlasts_the_dance_does_not_count(couple, perfect):
    assert score_dances([couple], [couple.follower], [np.arange(0, 90, 0.35)])["bas"] == perfect["bas"]


def test_the_floor_compares_stretches_as_long_as_the_dances_scored(couple, perfect):
    other = studio_couple(1, seconds=20)
    copy, different = real_fids([couple], [couple, other, other.excerpt(0, 300)])
    assert max(copy.values()) < 1e-3 < min(different.values())
    assert real_floor([couple], [other], [BEATS]) == {key: perfect[key] for key in OWN} | different
    with pytest.raises(CourseError, match="as much other dancing"):
        real_floor([couple], [other.excerpt(0, 500)], [BEATS])


def test_bad_input_is_explained(couple):
    brief, tiny = couple.excerpt(0, 120), couple.excerpt(0, 10)
    for couples, followers, advice in [
        ([couple], [], "0 followers"),
        ([couple], [couple.follower[:-1]], "has shape"),
        ([couple], [couple.follower * torch.nan], "NaN"),
        ([tiny], [tiny.follower], "only 10 frames"),
        ([brief], [brief.follower], "more windows than features"),
    ]:
        with pytest.raises(CourseError, match=advice):
            score_dances(couples, followers, [BEATS])
